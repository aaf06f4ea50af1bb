#include "job/transform_input.h"

#include <fmt/core.h>

#include "core/text.h"
#include "exchange/itk_transform.h"
#include "exchange/other_tools.h"
#include "results/image_output.h"
#include "results/saved_run.h"

namespace voxwarp::library {
namespace {

LoadedTransform load_from_memory(const TransformData& data) {
  LoadedTransform loaded{.is_itk = data.is_itk, .inverted = data.inverted};
  loaded.stacks = stacks_of(data.chain);
  loaded.file = {.dimension = data.dimension,
                 .grid = data.from,
                 .result = data.result,
                 .keys = {"the transform"},
                 .warnings = data.warnings,
                 .spaces = data.spaces()};
  return loaded;
}

LoadedTransform load_itk_file(const fs::path& file) {
  exchange::ItkTransform itk = exchange::read_itk_transform(file);
  LoadedTransform loaded{.is_itk = true};
  loaded.stacks = stacks_of(std::move(itk.chain));
  loaded.file = {.files = {file},
                 .dimension = itk.dimension,
                 .result = {.warp = {.pixel_type = PixelType::float32}},
                 .keys = {file.string()},
                 .warnings = std::move(itk.warnings)};
  return loaded;
}

LoadedTransform load_elastix_file(fs::path file, int dimension) {
  Warnings warnings;
  if (std::error_code absent; fs::is_directory(file, absent)) file = last_file_of_folder(file, warnings);
  LoadedTransform loaded{params::read_any_transform_file(file, dimension)};
  loaded.is_series = !loaded.stacks.empty();
  if (!loaded.is_series) loaded.stacks = stacks_of(std::exchange(loaded.file.chain, {}));
  append(loaded.file.warnings, warnings);
  return loaded;
}

LoadedTransform load_freesurfer_file(const fs::path& file) {
  const exchange::FreeSurferTransform read = exchange::read_lta(file);
  LoadedTransform loaded = foreign_transform(file, {read.link}, 3);
  loaded.file.grid = read.fixed;
  loaded.file.spaces.moving_grid = read.moving;
  return loaded;
}

LoadedTransform load_transform_file(const fs::path& file, int dimension) {
  if (has_extension(file, ".lta")) return load_freesurfer_file(file);
  if (exchange::is_matrix_file(file)) {
    throw InputError(fmt::format(
        "{0}: is a matrix in text, which each program reads in its own way; run voxwarp convert {0} "
        "transform.txt with --from fsl, --from greedy or --from niftyreg",
        file.string()));
  }
  return exchange::is_itk_transform_file(file) ? load_itk_file(file) : load_elastix_file(file, dimension);
}

}  // namespace

LoadedTransform foreign_transform(const fs::path& file, Link link, int dimension) {
  LoadedTransform loaded{.is_itk = true};
  loaded.file = {.files = io::files_of(file),
                 .dimension = dimension,
                 .result = {.warp = {.pixel_type = PixelType::float32}},
                 .keys = {file.string()}};
  if (const auto* field = std::get_if<FieldLink>(&link.shape)) loaded.file.grid = field->field->grid;
  loaded.stacks = stacks_of({std::move(link)});
  return loaded;
}

LoadedTransform load_transform_or_field(const fs::path& file) {
  if (!names_field(file)) return load_transform(file);
  if (io::read_header(file, io::Frames4D::piled).frames() == 3) {
    throw InputError(file.string() +
                     ": has three volumes, as a warp of FSL has; run voxwarp convert on it with --from fsl "
                     "and -m MOVING_IMAGE");
  }
  const io::LoadedField read = io::read_field(file);
  LoadedTransform loaded = foreign_transform(file, {FieldLink{read.field}}, read.field->grid.dimension);
  loaded.file.warnings = read.warnings;
  return loaded;
}

TransformData LoadedTransform::of_pair() const {
  if (is_series)
    throw InputError(file.keys.file +
                     ": the transform is for a series, and not supported for a pair of images");
  return first_frame();
}

TransformData LoadedTransform::first_frame() const {
  return {.chain = chain_at(stacks, is_series && grid ? grid->time().origin : 0),
          .dimension = file.dimension,
          .inverted = inverted,
          .from = is_series && grid ? grid->frame() : file.grid,
          .onto = file.spaces.moving_grid,
          .result = file.result,
          .is_itk = is_itk,
          .warnings = file.warnings,
          .from_space = file.spaces.fixed,
          .onto_space = file.spaces.moving};
}

bool names_field(const fs::path& file) {
  return format_among(file, {"mhd", "nhdr", "hdr", "img", "nii.gz", "nii", "nrrd", "mha"}).has_value();
}

LoadedTransform load_transform(const TransformInput& input, int dimension) {
  const fs::path& file = input.file;
  if (input.empty()) throw UsageError("there is no transform to apply");
  if (names_field(file)) {
    throw InputError(
        fmt::format("{0}: is an image, not a transform; for a displacement field, first run voxwarp convert "
                    "{0} field.txt",
                    file.string()));
  }
  LoadedTransform loaded = input.transform ? load_from_memory(Internals::of(*input.transform))
                                           : load_transform_file(file, dimension);
  if (dimension != 0 && dimension != loaded.file.dimension) {
    throw InputError(fmt::format("{}the transform is {}D, and the images are {}D",
                                 file.empty() ? "" : file.string() + ": ", loaded.file.dimension, dimension));
  }
  return loaded;
}

}  // namespace voxwarp::library
