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

LoadedTransform load_frames_from_memory(const std::vector<Transform>& frames) {
  const TransformData& first = Internals::of(frames.front());
  const TimeAxis time{std::ssize(frames)};
  LoadedTransform loaded = load_from_memory(first);
  loaded.is_series = true;
  if (first.from) loaded.grid = SeriesGrid::of(*first.from, time);
  loaded.stacks.assign(first.chain.size(), {.time = time});
  for (const Transform& frame : frames) {
    const TransformData& own = Internals::of(frame);
    if (own.dimension != first.dimension || own.inverted != first.inverted ||
        own.chain.size() != first.chain.size()) {
      throw InputError(fmt::format("the transform of frame {} is of another kind than that of frame 0",
                                   &frame - frames.data()));
    }
    for (std::size_t link = 0; link < own.chain.size(); ++link)
      loaded.stacks[link].knots.push_back(own.chain[link]);
  }
  return loaded;
}

LoadedTransform load_itk_file(const fs::path& file) {
  exchange::ItkTransform itk = exchange::read_itk_transform(file);
  LoadedTransform loaded = foreign_transform(file, std::move(itk.chain), itk.dimension);
  loaded.file.warnings = std::move(itk.warnings);
  return loaded;
}

LoadedTransform load_field_file(const fs::path& file) {
  io::LoadedField read;
  try {
    read = io::read_field(file);
  } catch (const InputError&) {
    if (io::read_header(file, io::Frames4D::piled).frames() != 3) throw;
    throw InputError(file.string() +
                     ": has three volumes, as a warp of FSL has; run voxwarp convert on it with --from fsl "
                     "and -m MOVING_IMAGE");
  }
  LoadedTransform loaded = foreign_transform(file, {{FieldLink{read.field}}}, read.field->grid.dimension);
  loaded.file.warnings = read.warnings;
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
  LoadedTransform loaded = foreign_transform(file, {{read.link}}, 3);
  loaded.file.grid = read.fixed;
  loaded.file.spaces.moving_grid = read.moving;
  return loaded;
}

LoadedTransform load_transform_file(const fs::path& file, int dimension) {
  if (names_field(file)) return load_field_file(file);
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

LoadedTransform foreign_transform(const fs::path& file, Chain chain, int dimension) {
  LoadedTransform loaded{.is_itk = true};
  loaded.file = {.files = names_field(file) ? io::files_of(file) : std::vector{file},
                 .dimension = dimension,
                 .result = {.warp = {.pixel_type = PixelType::float32}},
                 .keys = {file.string()}};
  // A field that applies first lies in the fixed image's space.
  if (!chain.empty() && is_a<FieldLink>(chain.front()))
    loaded.file.grid = std::get<FieldLink>(chain.front().shape).field->grid;
  loaded.stacks = stacks_of(std::move(chain));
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
  LoadedTransform loaded = input.transform         ? load_from_memory(Internals::of(*input.transform))
                           : !input.frames.empty() ? load_frames_from_memory(input.frames)
                                                   : load_transform_file(file, dimension);
  if (dimension != 0 && dimension != loaded.file.dimension) {
    throw InputError(fmt::format("{}the transform is {}D, and the images are {}D",
                                 file.empty() ? "" : file.string() + ": ", loaded.file.dimension, dimension));
  }
  return loaded;
}

}  // namespace voxwarp::library
