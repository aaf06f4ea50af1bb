#include <fmt/core.h>

#include "core/error.h"
#include "core/parallel.h"
#include "core/portable/basis.h"
#include "level/image_statistics.h"
#include "level/lattice.h"
#include "level/level_shape.h"
#include "level/linear_start.h"
#include "preset/stages.h"
#include "series/level.h"

namespace voxwarp {
namespace {

void check_frames(const SeriesInput& series) {
  const auto is_constant = [](const auto& frame) {
    const std::span<const float> voxels = frame->voxels.span();
    return std::adjacent_find(voxels.begin(), voxels.end(), std::not_equal_to()) == voxels.end();
  };
  if (std::all_of(series.frames.begin(), series.frames.end(), is_constant))
    throw InputError("every frame of the series is constant, so there is nothing to align");
  const auto check_mask = [](const Grid& grid, const Mask* mask, const std::string& name) {
    if (mask == nullptr) return;
    if (mask->count() == 0) throw InputError(name + " is empty: every voxel is 0");
    if (sampled_region(grid, mask).empty())
      throw InputError(name + " lies outside the series; compare their origins and spacings");
  };
  check_mask(series.fixed, series.fixed_mask.get(), "the fixed mask");
  const auto& masks = series.moving_masks;
  const auto fullest = std::max_element(masks.begin(), masks.end(),
                                        [](const auto& a, const auto& b) { return a->count() < b->count(); });
  if (fullest != masks.end()) check_mask(series.frames.front()->grid, fullest->get(), "the moving mask");
}

/// Identities about one centre: the mean of where the earlier links send the frames' own.
Stack starting_linear_stack(const SeriesStage& stage, const SeriesInput& series, const StackChain& initial) {
  LinearOptions options = std::get<LinearOptions>(stage.frame.transform);
  options.initialize = false;
  options.initializer = Initializer::geometrical_centre;
  const auto header = std::make_shared<const Image>(series.fixed, nullptr);
  LinearLink link = starting_link(options, {header, header}, {}, Combination::add);
  if (stage.frame.combination == Combination::compose && !initial.empty()) {
    Vec3 sum = Vec3::Zero();
    for (std::int64_t frame = 0; frame < series.time.count; ++frame)
      sum += map_point(chain_at(initial, series.time.at(frame)), link.centre).mm;
    link.centre = {sum / static_cast<double>(series.time.count)};
  }
  return {std::vector<Link>(series.time.count, {link, stage.frame.combination}), series.time};
}

/// The knots at `times` of about the same B-spline in time as `coarser`: its values there, prefiltered.
std::vector<Link> knots_in_time(const Stack& coarser, const TimeAxis& times) {
  const TimeAxis& old = coarser.time;
  if (old.count == times.count && old.spacing == times.spacing) return coarser.knots;
  const double margin = old.spacing * (coarser.order - 1) / 2;
  std::vector<Link> values;
  for (std::int64_t knot = 0; knot < times.count; ++knot) {
    values.push_back(coarser.at(coarser.cyclic
                                    ? times.at(knot)
                                    : std::clamp(times.at(knot), old.origin + margin + 1e-6 * old.spacing,
                                                 old.at(old.count - 1) - margin - 1e-6 * old.spacing)));
  }
  const std::vector<double> taps = prefilter_taps(coarser.order);
  const auto count = static_cast<int>(times.count);
  std::vector<Link> knots = values;
  for (int knot = 0; knot < count; ++knot) {
    std::vector<double>& sum = knots[knot].parameters();
    std::fill(sum.begin(), sum.end(), 0);
    for (int tap = 0; tap < std::ssize(taps); ++tap) {
      const int at = knot + tap - static_cast<int>(taps.size() / 2);
      const Link& from = values[coarser.cyclic ? (at % count + count) % count : portable::mirror(at, count)];
      for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += taps[tap] * from.parameters()[i];
    }
  }
  return knots;
}

/// Zero, or about the same displacements as `coarser` if that has any knots.
Stack starting_spline_stack(const SeriesLevelShape& shape, const Stack& coarser) {
  const Link knot = shape.knot_shape();
  const auto& lattice = std::get<SplineLink>(knot.shape);
  Stack stack{.time = shape.knot_times(),
              .order = shape.stage.smooth_in_time ? lattice.order : 0,
              .cyclic = shape.stage.cyclic};
  const std::vector<Link> before = coarser.knots.empty() ? coarser.knots : knots_in_time(coarser, stack.time);
  stack.knots.assign(stack.time.count, knot);
  for (std::size_t i = 0; i < stack.knots.size(); ++i)
    stack.knots[i].parameters() =
        starting_points(lattice, before.empty() ? nullptr : &std::get<SplineLink>(before[i].shape));
  return stack;
}

SeriesMetricSpec level_spec(const SeriesLevelShape& shape, const SeriesInput& series, const std::string& name,
                            RunContext& context) {
  const TermOptions& term = shape.term();
  SeriesMetricSpec spec{
      .fixed = shape.fixed_grid(),
      .fixed_mask = level_mask(series.fixed_mask, term.erode_fixed_mask, shape.fixed[shape.number].factor, 1,
                               name + ": the fixed mask", context),
      .time = series.time,
      .moving = shape.moving_grid(),
      .interpolation = term.interpolation,
      .group = shape.group(),
      .similarity = *term.similarity};
  for (const auto& mask : series.moving_masks) {
    spec.moving_masks.push_back(level_mask(mask, term.erode_moving_mask, shape.moving[shape.number].factor, 2,
                                           name + ": a moving mask", context));
  }
  return spec;
}

/// One wild voxel would outweigh the rest of its frame, in the frame's deviation and in any sample that meets
/// it.
SeriesInput without_outliers(SeriesInput series) {
  parallel_for(std::ssize(series.frames), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t frame = begin; frame < end; ++frame) {
      std::shared_ptr<const Image>& image = series.frames[frame];
      image = clipped_to_range(image, ImageStatistics(*image, nullptr));
    }
  });
  return series;
}

/// Makes the link of one frame the identity, and moves the others with it. That is exact for Euler links. For
/// B-splines it holds to first order, and the next level mends the rest.
void rebase(Stack& stack, std::int64_t reference) {
  const Link origin = stack.knots[reference];
  for (Link& knot : stack.knots) {
    if (auto* linear = std::get_if<LinearLink>(&knot.shape)) {
      *linear = preset::link_for(linear->affine() * std::get<LinearLink>(origin.shape).affine().inverse(),
                                 Freedom::rigid, linear->dimension, linear->centre);
    } else {
      std::ranges::transform(knot.parameters(), origin.parameters(), knot.parameters().begin(), std::minus());
    }
  }
  std::ranges::fill(stack.knots[reference].parameters(), 0);
}

/// Gives nothing if the stage is left out.
std::optional<Stack> run_series_stage(const SeriesStage& stage, int number, const SeriesInput& series,
                                      const StackChain& initial, RunContext& context) {
  const Stopwatch clock;
  const Timers::Scope stage_timer(context.log.timers(), fmt::format("stage {}", number));
  std::optional<Timers::Scope> timer(std::in_place, context.log.timers(), "set-up");
  const auto* linear = std::get_if<LinearOptions>(&stage.frame.transform);
  SeriesLevelResult reached;
  std::vector<double> scales;
  if (linear != nullptr) {
    reached.stack = starting_linear_stack(stage, series, initial);
    scales =
        inverse_scales(*linear, std::get<LinearLink>(reached.stack.knots.front().shape), series.fixed,
                       chain_at(initial, series.time.at(series.time.count / 2)), stage.frame.combination);
  }
  StageSummary summary;
  for (int level = 0; level < std::ssize(stage.levels); ++level) {
    timer.emplace(context.log.timers(), "set-up");
    const LevelId id{number, level};
    const SeriesLevelShape shape(stage, level, series.grids());
    const std::uint32_t key = portable::random4(stage.frame.seed, number, level, 0).x;
    SeriesMetricSpec spec = level_spec(shape, series, level_name(id), context);
    spec.sample_key = portable::random4(key, 0, 0, 0).x;
    spec.initial = initial;
    spec.active = linear != nullptr ? reached.stack : starting_spline_stack(shape, reached.stack);
    if (const auto* spline = std::get_if<SplineLink>(&spec.active.knots.front().shape))
      scales = passive_edge_scales(spline->lattice, shape.options().passive_edge_width);

    timer.emplace(context.log.timers(), fmt::format("level {}", level));
    LevelFrames frames = make_level_frames(shape, series.frames, level_name(id), context);
    spec.scales = std::move(frames.scales);
    const bool judged = stage.least_gain > 0 && level + 1 == std::ssize(stage.levels);
    reached = optimise_series_level(
        {id, level_name(id), shape, frames.stacked, std::move(spec), scales, key, judged}, context,
        summary.levels.emplace_back());
    if (stage.reference) rebase(reached.stack, *stage.reference);
    context.log.observer().series_level_ended(id, reached.stack, summary.levels.back());
  }
  const bool kept = stage.least_gain <= 0 || reached.gain >= stage.least_gain;
  summary.left_out = !kept;
  summary.seconds = clock.seconds();
  context.log.add_stage(std::move(summary));
  return kept ? std::optional(std::move(reached.stack)) : std::nullopt;
}

}  // namespace

StackChain Engine::align_series(const SeriesInput& series, const StackChain& initial,
                                std::span<const SeriesStage> stages) {
  outline_series(series.grids(), initial, stages);
  check_frames(series);
  context_->dispatcher.forget_volumes();
  StackChain chain = initial;
  const SeriesInput clipped =
      std::ranges::any_of(stages, &SeriesStage::standardize) ? without_outliers(series) : series;
  for (int number = 0; number < std::ssize(stages); ++number) {
    if (auto stack = run_series_stage(stages[number], number, stages[number].standardize ? clipped : series,
                                      chain, *context_))
      chain.push_back(std::move(*stack));
  }
  return chain;
}

}  // namespace voxwarp
