#include "run/stage.h"

#include <fmt/core.h>

#include "core/portable/sampling.h"
#include "level/lattice.h"
#include "level/level.h"
#include "level/linear_start.h"

namespace voxwarp {
namespace {

/// The link through a stage's landmarks, which starts as the identity unless they have targets.
KernelLink starting_kernel(const StageOptions& stage, int dimension, const Chain& initial) {
  const Landmarks& given = stage.landmarks;
  const std::vector<Point> sources =
      stage.combination == Combination::compose ? map_points(initial, given.fixed) : given.fixed;
  KernelLink link{
      std::make_shared<KernelSpline>(std::get<KernelOptions>(stage.transform), dimension, sources)};
  for (const Point& target : given.moving.empty() ? sources : given.moving) {
    for (int axis = 0; axis < dimension; ++axis) link.parameters.push_back(target.mm[axis]);
  }
  return link;
}

/// Holds still each parameter that would move a point along an axis beyond the free ones.
void lock_axes(const Link& link, int free_axes, int dimension, std::vector<double>& inverse_scales) {
  if (free_axes >= dimension) return;
  const auto count = static_cast<int>(link.parameters().size());
  inverse_scales.resize(count, 1);
  const auto* linear = std::get_if<LinearLink>(&link.shape);
  for (int parameter = 0; parameter < count; ++parameter) {
    bool is_locked = parameter / (count / dimension) >= free_axes;  // A B-spline's come axis by axis.
    if (linear != nullptr) {
      const Affine motion = linear->derivative(parameter);
      is_locked =
          !motion.matrix.bottomRows(3 - free_axes).isZero() || !motion.offset.tail(3 - free_axes).isZero();
    }
    if (is_locked) inverse_scales[parameter] = 0;
  }
}

}  // namespace

std::vector<PairGrids> grids_of(std::span<const ImagePair> pairs) {
  std::vector<PairGrids> grids;
  grids.reserve(pairs.size());
  for (const ImagePair& pair : pairs) grids.push_back(pair.grids());
  return grids;
}

StageResult run_stage(const StageOptions& stage, int number, std::span<const ImagePair> pairs,
                      const Chain& initial, RunContext& context) {
  const Stopwatch clock;
  const Timers::Scope stage_timer(context.log.timers(), fmt::format("stage {}", number));
  std::optional<Timers::Scope> timer(std::in_place, context.log.timers(), "set-up");
  const std::vector<PairGrids> grids = grids_of(pairs);
  const Views views(stage, grids);
  const Grid& fixed = grids.front().fixed;
  const auto* spline = std::get_if<SplineOptions>(&stage.transform);
  const Grid domain = spline ? lattice_domain(fixed, initial, stage.combination) : fixed;

  Link link{.combination = stage.combination};
  std::vector<double> scales;
  if (const auto* linear = std::get_if<LinearOptions>(&stage.transform)) {
    link.shape = starting_link(*linear, pairs.front(), initial, stage.combination,
                               [&](const std::string& text) { context.log.warn(text); });
    scales = inverse_scales(*linear, std::get<LinearLink>(link.shape), fixed, initial, stage.combination);
  } else if (spline == nullptr) {
    link.shape = starting_kernel(stage, fixed.dimension, initial);
  }

  StageSummary summary;
  for (int level = 0; level < std::ssize(stage.levels); ++level) {
    timer.emplace(context.log.timers(), "set-up");
    const LevelOptions& options = stage.levels[level];
    const LevelId id{number, level};
    if (spline != nullptr) {
      SplineLink finer = spline_shape(*spline, options.grid_spacing_factor, fixed, domain);
      finer.parameters = starting_points(finer, std::get_if<SplineLink>(&link.shape));
      scales = passive_edge_scales(finer.lattice, options.passive_edge_width);
      link.shape = std::move(finer);
    }
    lock_axes(link, stage.free_axes, fixed.dimension, scales);
    const LevelShape shape(stage, level, views, grids);
    std::vector<ImagePair> images(views.all.size());
    for (const int view : shape.used_views)
      images[view] = level_images(views, view, options, level, pairs, level_name(id), context);

    timer.emplace(context.log.timers(), fmt::format("level {}", level));
    link = optimise_level(
        {id, level_name(id), shape, grids, std::move(images), initial, link, scales,
         portable::random4(stage.seed, number, level, 0).x, level + 1 == std::ssize(stage.levels)},
        context, summary.levels.emplace_back());
  }
  for (const View& view : views.all) {
    context.dispatcher.forget(&view.fixed);
    context.dispatcher.forget(&view.moving);
  }
  summary.seconds = clock.seconds();
  return {std::move(link), std::move(summary)};
}

}  // namespace voxwarp
