#include "stage.h"

#include <fmt/core.h>

#include "core/portable/sampling.h"
#include "lattice.h"
#include "level.h"
#include "linear_start.h"

namespace voxwarp {
namespace {

/// Erodes by `reach` times the pyramid's factor, plus one, so that what is left saw no blur from outside.
std::shared_ptr<const Mask> level_mask(const std::shared_ptr<const Mask>& mask, bool erode,
                                       const Index3& factor, std::int64_t reach, const std::string& name,
                                       Dispatcher& dispatcher) {
  if (!mask || !erode) return mask;
  auto eroded = std::make_shared<Mask>(
      mask->eroded({reach * factor[0] + 1, reach * factor[1] + 1, reach * factor[2] + 1}));
  if (eroded->count() > 0) return eroded;
  dispatcher.warn(fmt::format(
      "{} would be empty after erosion, so it is used whole; (ErodeMask \"false\") asks for that", name));
  return mask;
}

}  // namespace

Link run_stage(const StageOptions& stage, int number, const ImagePair& images, const Chain& initial,
               Dispatcher& dispatcher) {
  const Stopwatch clock;
  const Timers::Scope stage_timer(dispatcher.timers(), fmt::format("stage {}", number));
  std::optional<Timers::Scope> timer(std::in_place, dispatcher.timers(), "set-up");
  const Grid& fixed = images.fixed->grid;
  const Pyramid fixed_pyramid(stage.fixed_pyramid, fixed);
  const Pyramid moving_pyramid(stage.moving_pyramid, images.moving->grid);
  const auto* spline = std::get_if<SplineOptions>(&stage.transform);
  const Grid domain = spline ? lattice_domain(fixed, initial, stage.combination) : fixed;

  Link link{.combination = stage.combination};
  std::vector<double> scales;
  if (const auto* linear = std::get_if<LinearOptions>(&stage.transform)) {
    link.shape = starting_link(*linear, images, initial, stage.combination);
    scales = inverse_scales(*linear, std::get<LinearLink>(link.shape), fixed, initial, stage.combination);
  }

  StageSummary summary;
  for (int level = 0; level < std::ssize(stage.levels); ++level) {
    timer.emplace(dispatcher.timers(), "set-up");
    const LevelOptions& options = stage.levels[level];
    const std::string name = level_name(number, level);
    if (spline != nullptr) {
      SplineLink finer = spline_shape(*spline, options.grid_spacing_factor, fixed, domain);
      finer.parameters = starting_points(finer, std::get_if<SplineLink>(&link.shape));
      scales = passive_edge_scales(finer.lattice, options.passive_edge_width);
      link.shape = std::move(finer);
    }
    const ImagePair masked{
        images.fixed, images.moving,
        level_mask(images.fixed_mask, options.erode_fixed_mask, fixed_pyramid[level].factor, 1,
                   name + ": the fixed mask", dispatcher),
        level_mask(images.moving_mask, options.erode_moving_mask, moving_pyramid[level].factor, 2,
                   name + ": the moving mask", dispatcher)};
    const LevelShape shape(stage, level, fixed_pyramid, moving_pyramid, fixed);

    timer.emplace(dispatcher.timers(), fmt::format("level {}", level));
    link = optimise_level(
        {name, shape, masked, initial, link, scales, portable::random4(stage.seed, number, level, 0).x},
        dispatcher, summary.levels.emplace_back());
  }
  dispatcher.forget(&fixed_pyramid);
  dispatcher.forget(&moving_pyramid);
  summary.seconds = clock.seconds();
  dispatcher.summary().stages.push_back(std::move(summary));
  return link;
}

}  // namespace voxwarp
