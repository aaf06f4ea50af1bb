#include <unistd.h>

#include <new>

#include "codecs.h"
#include "inspect.h"
#include "io/image_file.h"
#include "itk_io.h"
#include "refuse.h"
#include "tiff_structure.h"
#include "words.h"

namespace voxwarp::io {
namespace {

bool looks_like_dicom(const InputFile& file) {
  constexpr std::int64_t kPreambleBytes = 128;
  return lower_case(file.path().extension().string()) == ".dcm" || file.text(kPreambleBytes, 4) == "DICM";
}

Inspection inspect_format(const InputFile& file, const Ending& ending) {
  switch (ending.format) {
    case Format::meta: return inspect_meta(file);
    case Format::nifti: return inspect_nifti(file, ending);
    case Format::nrrd: return inspect_nrrd(file);
    case Format::png: return {checked_header(file.path(), decode_png(file, {}))};
    case Format::jpeg: return {checked_header(file.path(), decode_jpeg(file, {}))};
    case Format::tiff: break;
  }
  check_tiff(file);
  return {checked_header(file.path(), itk_read_header(file.path(), Format::tiff))};
}

Inspection inspect(const std::filesystem::path& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) {
    refuse_input(path, "is a folder; DICOM series are not read, so convert it to one nii.gz or mha file");
  }
  const InputFile file(path);
  const std::optional<Ending> ending = ending_of(path);
  if (!ending && looks_like_dicom(file)) refuse_input(path, "DICOM is not read; convert it to nii.gz or mha");
  if (!ending) refuse_input(path, "has an unknown ending; images end in {}", kEndings);
  if (file.size() == 0) refuse_input(path, "is truncated: it is empty");

  Inspection found = inspect_format(file, *ending);
  if (found.storage) check_length(*found.storage, found.header.grid.count() * found.header.channels);
  return found;
}

std::int64_t bytes_to_load(const Inspection& found) {
  const bool direct = found.storage && found.storage->encoding == Encoding::raw;
  return found.header.grid.count() * std::int64_t{sizeof(float)} + (direct ? 0 : image_bytes(found.header));
}

std::size_t decode(const std::filesystem::path& file, const ImageHeader& header, std::span<float> voxels) {
  HostArray<std::byte> pixels(image_bytes(header));
  switch (const Format format = ending_of(file).value().format) {
    case Format::png: decode_png(InputFile(file), pixels.span()); break;
    case Format::jpeg: decode_jpeg(InputFile(file), pixels.span()); break;
    default: itk_read_pixels(file, format, pixels.span());
  }
  return convert({.type = header.pixel_type}, pixels.data(), voxels);
}

}  // namespace

ImageHeader read_header(const std::filesystem::path& file) { return inspect(file).header; }

LoadedImage read_image(const std::filesystem::path& file) {
  const Inspection found = inspect(file);
  const ImageHeader& header = found.header;
  if (header.channels != 1) {
    refuse_input(file, "has {} channels; colour and vector images are not read, so convert it to grey",
                 header.channels);
  }
  // Linux grants more memory than it has, and kills the process that uses it.
  const double needed_gb = static_cast<double>(bytes_to_load(found)) / 1e9;
  const double present_gb = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)) / 1e9;
  if (needed_gb > present_gb) {
    refuse_input(file, "needs {:.1f} GB of memory to load, and this machine has {:.1f} GB", needed_gb,
                 present_gb);
  }

  try {
    LoadedImage loaded{std::make_shared<Image>(header.grid), header.pixel_type, found.warnings};
    const std::span<float> voxels = loaded.image->voxels.span();
    const std::size_t not_finite =
        found.storage ? load(*found.storage, voxels) : decode(file, header, voxels);
    if (not_finite > 0) {
      loaded.warnings.push_back(fmt::format("{}: {} NaN or infinite voxel{} set to 0", file.string(),
                                            not_finite, not_finite == 1 ? " was" : "s were"));
    }
    return loaded;
  } catch (const std::bad_alloc&) {
    refuse_input(file, "needs {:.1f} GB of memory to load, which is not available", needed_gb);
  }
}

}  // namespace voxwarp::io
