#include "reading/inspect.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "formats/file_kind.h"

namespace voxwarp::io {
namespace {

/// Returns if the file is of no kind that is known.
void refuse_foreign(const std::filesystem::path& path) {
  const std::optional<ForeignKind> kind = foreign_kind(path);
  if (!kind) return;
  refuse_input(path, "is {}, which is not read as an image{}{}", kind->name, kind->advice.empty() ? "" : "; ",
               kind->advice);
}

Inspection inspect_folder(const std::filesystem::path& folder, const ReadOptions& options) {
  refuse_foreign(folder);
  if (std::optional<Inspection> found = inspect_dicom_folder(folder)) return *found;
  if (std::optional<Inspection> found = inspect_planes(folder, options)) return *found;
  for (const std::filesystem::path& file : files_in(folder)) {
    const Format* format = format_named(file);
    if (format != nullptr && format->name != "DICOM")
      refuse_input(folder, "is a folder of {} files; name one, such as {}", format->name,
                   file.filename().string());
  }
  refuse_input(folder,
               "is a folder without DICOM images or numbered planes; name a file, or the folder that holds "
               "the slices");
}

void override_spacing(const std::filesystem::path& path, const std::vector<double>& spacing,
                      ImageHeader& header) {
  const std::size_t axes = header.space.planes_are_times ? 2 : header.grid.dimension;
  if (spacing.size() != 1 && spacing.size() != axes)
    refuse_input(path, "has {} axes in space, but was given the spacing {}", axes, fmt::join(spacing, " x "));
  for (int a = 0; a < static_cast<int>(axes); ++a) {
    const double length = spacing[spacing.size() == 1 ? 0 : a];
    if (!std::isnormal(length) || length < 0)
      refuse_input(path, "was given a spacing of {}; it must be above 0", length);
    header.grid.spacing[a] = length;
  }
}

/// A level covers what the finest one does, so that a transform holds for all of them.
void coarsen(Grid& grid, const Index3& finest_size) {
  const Vec3 factors = to_vector(finest_size).cwiseQuotient(to_vector(grid.size));
  grid.origin = grid.to_point({(factors - Vec3::Ones()) / 2});
  grid.spacing = grid.spacing.cwiseProduct(factors);
}

/// Three or four channels, unless they may be a field or a matrix.
bool passes_for_colour(const ImageHeader& header) {
  if (header.values.hyperstack || header.values.content == Content::tensors) return false;
  return is_integer(header.pixel_type) ? header.channels == 3 || header.channels == 4
                                       : header.channels == 3 && header.grid.dimension == 2;
}

}  // namespace

Inspection inspect_file(const std::filesystem::path& path, const ReadOptions& options) {
  const InputFile file(path);
  const Format* format = format_of(file);
  if (format == nullptr && starts_as_dicom(file)) format = format_named(".dcm");
  if (format == nullptr) {
    refuse_foreign(path);
    refuse_input(path, "has an unknown extension; images end in {}", kUsualExtensions);
  }
  if (file.size() == 0) refuse_input(path, "is truncated: it is empty");
  try {
    Inspection found = format->inspect(file, options);
    found.header.format = format->name;
    return found;
  } catch (const InputError&) {
    // A file that is named wrongly is not corrupt. MINC is a kind of HDF5, and bare voxels may start with
    // anything.
    const bool its_own = format->recognises != nullptr && format->recognises(file.text(0, kSignatureBytes));
    if (!its_own && format->name != "MINC" && extension_in(*format, path) != ".img") refuse_foreign(path);
    throw;
  }
}

Inspection inspect(const std::filesystem::path& path, Frames4D frames, const ReadOptions& options) {
  std::error_code ignored;
  Inspection found = std::filesystem::is_directory(path, ignored) ? inspect_folder(path, options)
                                                                  : inspect_file(path, options);
  ImageHeader& header = found.header;
  if (header.time && frames == Frames4D::refused) {
    refuse_input(
        path,
        "is a 4D image, where a 2D or 3D one is needed. The program aligns a series by voxwarp register "
        "--preset motion, and warps one by voxwarp transform or antsApplyTransforms -e 3");
  }
  if (!options.spacing.empty()) override_spacing(path, options.spacing, header);
  if (found.finest_size) coarsen(header.grid, *found.finest_size);
  if (options.grid) {
    if (options.grid->size != header.grid.size || options.grid->dimension > header.grid.dimension)
      refuse_input(path, "was given a geometry of another size than its own");
    header.grid = *options.grid;
  }
  if (options.grid || !options.spacing.empty()) {
    // Microns are the unit in which microscopists would look for it.
    constexpr double kFinestMedicalMm = 0.05;
    header.space.unit_mm =
        header.space.unit_mm.value_or(header.grid.spacing.minCoeff() < kFinestMedicalMm ? 1e-3 : 1);
    found.spacing_warnings.clear();
  }
  check_limits(path, header);
  check_length(found.storage, header.voxel_count() * header.channels);
  header.colour |= options.guess_colour && passes_for_colour(header);
  found.warnings.insert(found.warnings.end(), found.spacing_warnings.begin(), found.spacing_warnings.end());
  return found;
}

Inspection inspect_stacked(const std::filesystem::path& path, Frames4D frames, const ReadOptions& options) {
  Inspection found = inspect(path, frames, options);
  found.header.grid.size[2] *= found.header.frames();
  found.header.time.reset();
  return found;
}

bool depends_on_calibration(const std::filesystem::path& file) {
  try {
    const Format* format = format_of(InputFile(file));
    return format != nullptr && format->declares_more;
  } catch (const InputError&) {
    return false;  // It is a folder, or whoever reads it will hear what is wrong.
  }
}

std::vector<std::filesystem::path> files_of(const std::filesystem::path& image) {
  std::vector<std::filesystem::path> files;
  try {
    const Format* format = format_named(image);
    if (std::filesystem::is_directory(image)) {
      files = files_in(image);
    } else if (format != nullptr && format->names_other_files) {
      const Inspection found = inspect_file(image, {.calibration = Calibration::declared});
      files = found.storage.files;
      files.insert(files.end(), found.other_files.begin(), found.other_files.end());
    }
  } catch (const std::exception&) {
    // Whoever reads the image will hear what is wrong with it.
  }
  std::erase(files, image);
  files.insert(files.begin(), image);
  return files;
}

}  // namespace voxwarp::io
