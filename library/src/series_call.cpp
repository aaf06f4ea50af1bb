#include "series_call.h"

#include <fmt/core.h>

namespace voxwarp {
namespace {

void check_series_views(const std::vector<ImageView>& frames, const SeriesSettings& settings) {
  if (frames.size() < 2)
    throw InputError(fmt::format("a series needs at least 2 frames, and has {}", frames.size()));
  if (!(settings.frame_spacing >= 1e-12 && settings.frame_spacing <= 1e12))
    throw InputError(
        fmt::format("a frame_spacing of {} is out of range; give 1e-12 to 1e12", settings.frame_spacing));
  if (settings.mask && settings.mask->channels() > 1) throw InputError("a mask has one channel");
  const Grid& first = Internals::of(frames.front()).grid;
  for (std::size_t frame = 0; frame < frames.size(); ++frame) {
    const Grid& own = Internals::of(frames[frame]).grid;
    if (frames[frame].channels() > 1 || own.dimension != first.dimension || !same_voxels(own, first))
      throw InputError(fmt::format("frame {} needs one channel, and the geometry of frame 0", frame));
  }
}

}  // namespace

SeriesCall::SeriesCall(const std::vector<ImageView>& frames, const std::vector<Stage>& given,
                       const SeriesSettings& settings, std::vector<std::string>& warnings) {
  check_series_views(frames, settings);
  stated = Internals::of(frames.front()).grid;
  series.time = {std::ssize(frames), 0, settings.frame_spacing};
  std::vector<params::SeriesParameters> read;
  if (given.empty()) read = params::motion_preset(stated, series.time);
  for (const Stage& stage : given) {
    params::KeyValues keys = Internals::of(stage).keys;
    if (keys.file.empty()) keys.file = fmt::format("stage {}", read.size());
    read.push_back(params::parse_series_parameters(keys, stated.dimension, series.time));
  }
  plan = params::SeriesStages(read);
  warnings.insert(warnings.end(), plan.warnings.begin(), plan.warnings.end());

  const params::ResultSettings& how = plan.first();
  series.fixed = as_seen(stated, how.use_direction_cosines);
  for (const ImageView& frame : frames)
    series.frames.push_back(Internals::of(frame)
                                .channels_as(how.warp.internal_type, how.use_direction_cosines, warnings)
                                .front());
  if (settings.mask)
    series.fixed_mask = Internals::of(*settings.mask).as_mask(how.use_direction_cosines, warnings);
  try {
    operations = outline_series(series.grids(), {}, plan.stages);
  } catch (const SettingError& error) {
    params::throw_located(error, plan.files);
  }
}

std::vector<Transform> SeriesCall::run(Engine& engine) const {
  const StackChain chain = engine.align_series(series, {}, plan.stages);
  engine.judge_series(series, chain, plan.stages.back());
  std::vector<Transform> transforms;
  for (std::int64_t frame = 0; frame < series.time.count; ++frame) {
    transforms.push_back(Internals::transform({.chain = chain_at(chain, series.time.at(frame)),
                                               .dimension = stated.dimension,
                                               .from = stated,
                                               .onto = stated,
                                               .result = plan.files.back().result}));
  }
  return transforms;
}

}  // namespace voxwarp
