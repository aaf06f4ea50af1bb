#include "series/shape.h"

#include <fmt/core.h>

#include "core/error.h"
#include "core/limits.h"
#include "core/series_metric.h"
#include "level/lattice.h"
#include "level/level_shape.h"
#include "level/linear_start.h"
#include "run/suitability.h"

namespace voxwarp {
namespace {

void check_series_level(const SeriesLevelShape& shape, const Link& knot) {
  const std::int64_t frames = shape.grids.time.count;
  const GroupOptions& group = shape.group();
  if (group.measure == GroupMeasure::components && frames > kMaxComponentFrames) {
    throw SettingError("Metric",
                       fmt::format("\"PCAMetric2\" takes at most {} frames, and the series has {}; use "
                                   "\"VarianceOverLastDimensionMetric\"",
                                   kMaxComponentFrames, frames));
  }
  if (group.anchor_copies > 0 && group.anchor >= frames) {
    throw SettingError("ReducedDimensionIndex",
                       fmt::format("{} is not among the frames 0 to {}", group.anchor, frames - 1));
  }
  if (shape.term().sampler.kind == SamplerKind::random_sparse_mask && !shape.grids.frame.fixed_mask)
    throw SettingError("ImageSampler",
                       R"("RandomSparseMask" needs a fixed mask; give -fMask, or use "Random")");
  if (sample_count(shape.sampler(), shape.fixed_grid().box()) > kMaxSamples) {
    throw SettingError(
        "ImageSampler",
        fmt::format("takes more than the limit of {} samples; use a random sampler", kMaxSamples));
  }
  const auto* spline = std::get_if<SplineLink>(&knot.shape);
  if (spline == nullptr) return;
  check_passive_edge(spline->lattice, shape.options().passive_edge_width);
  if (std::max(frames, shape.knot_times().count) * spline->lattice.count() > kMaxStackPoints) {
    throw SettingError(std::get<SplineOptions>(shape.stage.frame.transform).in_voxels
                           ? "FinalGridSpacingInVoxels"
                           : "FinalGridSpacingInPhysicalUnits",
                       fmt::format("is too small for this series: it gives more than the limit of {} control "
                                   "points over all frames",
                                   kMaxStackPoints));
  }
}

Operation outline_series_level(const std::string& name, const SeriesLevelShape& shape, const Link& knot,
                               const Chain& initial) {
  // Rough costs, as in outline.cpp.
  constexpr double kLinearRecord = 15e-9, kSplineRecord = 45e-9, kFrameVoxel = 3e-9,
                   kSeriesIteration = 150e-6;
  constexpr std::int64_t kBytesPerRecord = 64, kBytesPerFrame = 8192;
  constexpr std::int64_t kBytesPerFloat = 96;  // A dozen copies, half of them in double.
  const std::int64_t frames = shape.grids.time.count;
  const int slots = slot_count(shape.group(), frames);
  const std::int64_t samples = sample_count(shape.sampler(), shape.fixed_grid().box());
  const std::int64_t voxels = frames * (shape.grids.frame.moving.count() + shape.moving_grid().count());
  const double iterations = shape.options().descent.iterations;
  return {.name = name,
          .host_bytes = voxels * kFloatBytes +
                        2 * series_chunk(kMaxSamples, slots) * slots * kBytesPerRecord +
                        frames * (kBytesPerFrame + 4 * chain_buffers(initial).total) +
                        std::max(frames, shape.knot_times().count) * resident_size(knot) * kBytesPerFloat,
          .core_seconds = iterations * static_cast<double>(samples * slots) *
                              (is_a<SplineLink>(knot) ? kSplineRecord : kLinearRecord) +
                          static_cast<double>(voxels) * kFrameVoxel / 2,
          .gpu_seconds = iterations * kSeriesIteration + static_cast<double>(voxels) * kFrameVoxel / 2};
}

}  // namespace

SeriesLevelShape::SeriesLevelShape(const SeriesStage& of, int level, const SeriesGrids& series)
    : stage(of),
      number(level),
      grids(series),
      fixed(of.frame.fixed_pyramids.front(), series.frame.fixed),
      moving(of.frame.moving_pyramids.front(), series.frame.moving) {}

bool SeriesLevelShape::estimates_step() const {
  return options().descent.keeps_time() && options().descent.estimation != StepEstimation::none;
}

SamplerOptions SeriesLevelShape::sampler() const {
  return with_region_size(term().sampler, grids.frame.fixed);
}

std::int64_t SeriesLevelShape::grid_step(std::int64_t count, const Box& region) const {
  const double each = static_cast<double>(region.count() * grids.time.count) / static_cast<double>(count);
  return std::max<std::int64_t>(1, std::llround(std::pow(each, 1.0 / (fixed_grid().dimension + 1))));
}

// elastix's grid visits each place once for each of its time points. That only matters if the frames are
// random.
SamplerOptions SeriesLevelShape::exact_sampler(const Box& region) const {
  const std::int64_t count = options().descent.exact_gradient_samples;
  if (slot_count(group(), grids.time.count) < grids.time.count)
    return grid_of_about(count, region, fixed_grid().dimension);
  const std::int64_t step = grid_step(count, region);
  return {.kind = SamplerKind::grid, .grid_spacing = {step, step, step}};
}

TimeAxis SeriesLevelShape::knot_times() const {
  const TimeAxis& time = grids.time;
  if (!stage.smooth_in_time) return time;
  constexpr double kRounding = 1e-6;
  const double span = static_cast<double>(time.count) * time.spacing;
  const double wanted = stage.levels[number].knot_spacing;
  const double cells = std::min<double>(span / wanted, kMaxStackPoints);
  const double count = stage.cyclic ? std::max(1.0, std::floor(cells + kRounding))
                                    : std::ceil(cells) + std::get<SplineOptions>(stage.frame.transform).order;
  const double spacing = stage.cyclic ? span / count : wanted;
  return {static_cast<std::int64_t>(count), time.origin - ((count - 1) * spacing - (span - time.spacing)) / 2,
          spacing};
}

Link SeriesLevelShape::knot_shape() const {
  const Grid& domain = grids.frame.fixed;
  if (const auto* spline = std::get_if<SplineOptions>(&stage.frame.transform))
    return {spline_shape(*spline, options().grid_spacing_factor, domain, domain), stage.frame.combination};
  return {LinearLink::identity(std::get<LinearOptions>(stage.frame.transform).kind, domain.dimension),
          stage.frame.combination};
}

Footprint SeriesLevelShape::footprint(const Chain& initial, const Mask* mask, int group_size) const {
  const Link knot = knot_shape();
  const std::int64_t knots = knot_times().count;
  Footprint footprint{.fixed = descent_buffers(knots * resident_size(knot), 0, 1),
                      .images = {stacked_grid(moving_grid(), grids.time.count).size}};
  const Box region = sampled_region(fixed_grid(), mask);
  std::vector<SamplerOptions> samplers{sampler()};
  if ((estimates_step() && is_noisy()) || stage.least_gain > 0) samplers.push_back(exact_sampler(region));
  for (SamplerOptions& each : samplers) {
    each.random_region = false;
    Buffers& buffers = footprint.fixed;
    buffers.add(series_buffers({grids.time.count, sample_count(each, region), group(), knot, knots, initial},
                               group_size));
    buffers.add(kFloat4Bytes * std::ssize(Sampler(each, fixed_grid(), mask, 0).cells));
    if (grids.frame.fixed_mask) buffers.add(mask_bytes(*grids.frame.fixed_mask));
    if (grids.frame.moving_mask) buffers.add(grids.moving_masks * mask_bytes(*grids.frame.moving_mask));
  }
  return footprint;
}

SeriesGrids SeriesInput::grids() const {
  const ImagePair first{frames.front(), frames.front(), fixed_mask,
                        moving_masks.empty() ? nullptr : moving_masks.front()};
  SeriesGrids all{first.grids(), time, std::ssize(moving_masks)};
  all.frame.fixed = fixed;
  return all;
}

std::vector<Operation> outline_series(const SeriesGrids& grids, const StackChain& initial,
                                      std::span<const SeriesStage> stages) {
  if (grids.time.count < 2 || grids.time.count > kMaxFrames) {
    throw InputError(fmt::format("a series to register has 2 to {} frames, and this one has {}", kMaxFrames,
                                 grids.time.count));
  }
  Chain shapes = chain_at(initial, grids.time.origin);
  check_pairs({&grids.frame, 1}, shapes);
  if (std::ssize(initial) + std::ssize(stages) > kMaxChainLinks)
    throw InputError(
        fmt::format("the chain of transforms would be longer than the limit of {}", kMaxChainLinks));
  std::vector<Operation> operations;
  for (int number = 0; number < std::ssize(stages); ++number) {
    const auto owned = std::make_shared<const SeriesStage>(stages[number]);
    Link knot;
    try {
      for (int level = 0; level < std::ssize(owned->levels); ++level) {
        const SeriesLevelShape shape(*owned, level, grids);
        knot = shape.knot_shape();
        check_series_level(shape, knot);
        operations.push_back(outline_series_level(level_name({number, level}), shape, knot, shapes));
        operations.back().footprint = [owned, shape, shapes](int group_size) {
          return shape.footprint(shapes, nullptr, group_size);
        };
      }
    } catch (const SettingError& error) {
      throw SettingError(error.key(), error.problem(), number);
    }
    shapes.push_back(knot);
  }
  return operations;
}

}  // namespace voxwarp
