#include "job/transform_input.h"

#include <fmt/core.h>

#include "exchange/itk_transform.h"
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
                 .warnings = data.warnings};
  return loaded;
}

LoadedTransform load_itk_file(const fs::path& file) {
  exchange::ItkTransform itk = exchange::read_itk_transform(file);
  LoadedTransform loaded{.is_itk = true};
  loaded.stacks = stacks_of(std::move(itk.chain));
  // elastix's default, short, would truncate images of unknown type.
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

}  // namespace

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
          .result = file.result,
          .is_itk = is_itk,
          .warnings = file.warnings};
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
                           : exchange::is_itk_transform_file(file) ? load_itk_file(file)
                                                                   : load_elastix_file(file, dimension);
  if (dimension != 0 && dimension != loaded.file.dimension) {
    throw InputError(fmt::format("{}the transform is {}D, and the images are {}D",
                                 file.empty() ? "" : file.string() + ": ", loaded.file.dimension, dimension));
  }
  return loaded;
}

}  // namespace voxwarp::library
