#include "register/job.h"

#include <fmt/core.h>

#include "file_names.h"
#include "point_set.h"

namespace voxwarp::cli {
namespace {

/// The fixed image, moving image, fixed mask and moving mask of each pair: its own, or else number 0.
std::vector<std::array<fs::path, 4>> pair_files(const RegisterArguments& arguments) {
  const std::array lists{&arguments.fixed, &arguments.moving, &arguments.fixed_masks,
                         &arguments.moving_masks};
  std::vector<std::array<fs::path, 4>> pairs;
  for (const auto* list : lists) pairs.resize(std::max(pairs.size(), list->size()));
  for (std::size_t pair = 0; pair < pairs.size(); ++pair) {
    for (std::size_t role = 0; role < lists.size(); ++role) {
      const std::vector<fs::path>& list = *lists[role];
      if (!list.empty()) pairs[pair][role] = list[pair < list.size() ? pair : 0];
    }
  }
  return pairs;
}

void give_landmarks(RegistrationJob& job, Run& run) {
  const PairGrids& grids = job.grids.front();
  if (grids.fixed.dimension != grids.moving.dimension) return;  // The outline will refuse the images.
  const bool used =
      std::any_of(job.stages.begin(), job.stages.end(), std::mem_fn(&StageOptions::takes_landmarks));
  const auto read = [&](const char* flag, const fs::path& file, const Grid& grid) -> std::vector<Point> {
    if (file.empty()) return {};
    if (used) return PointSet(file, grid).points();
    run.warn(
        {fmt::format("{} has no effect: no stage has CorrespondingPointsEuclideanDistanceMetric or "
                     "SplineKernelTransform; --fixed-landmarks and --moving-landmarks measure a result",
                     flag)});
    return {};
  };
  const Landmarks landmarks{read("-fp", job.arguments.fixed_points, grids.fixed),
                            read("-mp", job.arguments.moving_points, grids.moving)};
  for (StageOptions& stage : job.stages) {
    if (stage.takes_landmarks()) stage.landmarks = landmarks;
  }
}

std::vector<params::ParameterFile> preset_files(const RegisterArguments& arguments) {
  if (pair_files(arguments).size() > 1 || !arguments.fixed_points.empty() || !arguments.moving_points.empty())
    throw UsageError("a preset takes one pair of images, and neither -fp nor -mp; give -p for those");
  params::ParameterFile file{.result = preset_result(), .write_result = false, .keys = {"the preset"}};
  file.result.format =
      ending_among(arguments.moving.front(), {"nii.gz", "mha", "mhd", "nrrd"}).value_or(file.result.format);
  std::vector files(arguments.preset.preset == Preset::deformable ? 2 : 1, file);
  files.back().write_result = true;
  return files;
}

}  // namespace

RegistrationJob::RegistrationJob(const RegisterArguments& given, Run& run) : arguments(given) {
  const Timers::Scope timer(run.timers(), "reading");
  std::map<fs::path, io::ImageHeader> headers;
  const auto header_of = [&](const fs::path& file) {
    if (!headers.contains(file)) headers.emplace(file, io::read_header(file));
    return headers.at(file);
  };
  fixed = header_of(arguments.fixed.front());
  for (const fs::path& file : arguments.parameters) {
    files.push_back(params::read_parameter_file(file, fixed.grid.dimension));
    stages.push_back(files.back().stage);
    run.warn(files.back().warnings);
    run.report().parameter_files.push_back(file.string());
  }
  if (is_preset()) files = preset_files(arguments);
  run.warn(params::share_first_settings(files));
  if (!arguments.initial.empty()) {
    initial = read_transform_input(arguments.initial, fixed.grid.dimension);
    run.warn(initial.warnings);
  }
  run.protect(inputs_of(arguments));
  run.protect(initial.files);
  moving = header_of(arguments.moving.front());
  const auto grid_of = [&](const fs::path& file) {
    return file.empty() ? std::nullopt
                        : std::optional(as_seen(header_of(file).grid, first().use_direction_cosines));
  };
  for (const auto& pair : pair_files(arguments))
    grids.push_back({*grid_of(pair[0]), *grid_of(pair[1]), grid_of(pair[2]), grid_of(pair[3])});
  give_landmarks(*this, run);
}

Chain RegistrationJob::up_to(std::size_t stage, const Chain& chain) const {
  return {chain.begin(), chain.begin() + static_cast<std::ptrdiff_t>(initial.chain.size() + stage + 1)};
}

bool RegistrationJob::wants(std::size_t stage, bool params::LevelOutputs::*output) const {
  const std::vector<params::LevelOutputs>& levels = files[stage].outputs.levels;
  return std::any_of(levels.begin(), levels.end(), std::mem_fn(output));
}

params::ResultSettings RegistrationJob::result_of(std::size_t stage) const {
  params::ResultSettings result = files[stage].result;
  if (!is_preset()) return result;
  // It is written as the moving image was, but without loss.
  const fs::path& source = arguments.moving.front();
  result.warp.pixel_type = moving.pixel_type;
  if (fixed.grid.dimension == 2 && ending_among(source, {"png", "jpg", "jpeg"})) result.format = "png";
  if (ending_among(source, {"tif", "tiff"})) result.format = "tif";
  return result;
}

RegistrationOutline RegistrationJob::outline() const {
  return is_preset() ? outline_preset(grids.front(), initial.chain, options_of(arguments.preset))
                     : outline_registration(grids, initial.chain, stages);
}

Chain RegistrationJob::align(const std::vector<ImagePair>& pairs, Context& context) const {
  const auto view_of = [](const std::shared_ptr<const Mask>& mask) {
    return mask ? std::optional(Internals::view(mask)) : std::nullopt;
  };
  AlignSettings settings;
  for (const ImagePair& pair : pairs) {
    settings.more_pairs.push_back({Internals::view(Channels{pair.fixed}),
                                   Internals::view(Channels{pair.moving}), view_of(pair.fixed_mask),
                                   view_of(pair.moving_mask)});
  }
  const Pair first_pair = settings.more_pairs.front();
  settings.more_pairs.erase(settings.more_pairs.begin());
  if (!initial.chain.empty()) settings.initial = Internals::transform({initial.chain, fixed.grid.dimension});
  const auto with_points =
      std::find_if(stages.begin(), stages.end(), std::mem_fn(&StageOptions::takes_landmarks));
  if (with_points != stages.end()) {
    std::ranges::transform(with_points->landmarks.fixed, std::back_inserter(settings.fixed_points),
                           coordinates_of);
    std::ranges::transform(with_points->landmarks.moving, std::back_inserter(settings.moving_points),
                           coordinates_of);
  }
  std::vector<Stage> given;
  std::ranges::transform(files, std::back_inserter(given), Internals::stage);
  const Alignment alignment = is_preset() ? context.align(first_pair, arguments.preset, settings)
                                          : context.align(first_pair, given, settings);
  return Internals::of(alignment.transform).chain;
}

std::vector<ImagePair> RegistrationJob::load_pairs(Run& run) const {
  std::vector<ImageInput> inputs;
  for (const auto& pair : pair_files(arguments)) {
    // Each image stands beside its mask, so that two threads get like shares.
    inputs.insert(inputs.end(), {{pair[0], first().fixed_internal_type},
                                 {.file = pair[2], .is_mask = true},
                                 {pair[1], first().warp.internal_type},
                                 {.file = pair[3], .is_mask = true}});
  }
  run.read([&] { return load_images(inputs, first().use_direction_cosines); });
  std::vector<ImagePair> pairs;
  for (std::size_t at = 0; at < inputs.size(); at += 4)
    pairs.push_back({inputs[at].image, inputs[at + 2].image, inputs[at + 1].mask, inputs[at + 3].mask});
  return pairs;
}

}  // namespace voxwarp::cli
