#include "registration/outline.h"

#include <fmt/core.h>

#include <cmath>

#include "core/error.h"
#include "core/footprint.h"
#include "core/limits.h"
#include "core/mapping.h"
#include "core/ray_caster.h"
#include "core/sampler.h"
#include "level/lattice.h"
#include "level/linear_start.h"
#include "run/suitability.h"
#include "warp/warp.h"
#include "xray/ray_level.h"

namespace voxwarp {
namespace {

// Rough costs in seconds, which only decide whether `auto` starts a GPU. Those of the CPU are from `voxwarp
// bench` on a Zen 3 core, and device_choice.cpp scales them all by what it has measured on the machine at
// hand.
constexpr double kLinearSample = 70e-9;
constexpr double kSplineSample = 200e-9;
constexpr double kParameterStep = 0.3e-9;
constexpr double kFilteredVoxel = 4e-9;
constexpr double kWarpedVoxel = 5e-9;
constexpr double kLaunchedIteration = 55e-6;
constexpr double kTransferredVoxel = 0.7e-9;

std::vector<opencl::ProgramVariant> level_programs(const LevelShape& shape, const Chain& initial,
                                                   const Link& active) {
  if (is_a<KernelLink>(active) || shape.options.descent.iterations == 0) return {};
  std::vector<opencl::ProgramVariant> programs{opencl::BasicVariant{}};
  for (const TermGroup& group : shape.groups) {
    if (group.term->rigidity) continue;
    programs.emplace_back(opencl::metric_variant(
        shape.fixed_grid(group.view).dimension,
        {.interpolation = group.term->interpolation,
         .sampler = group.sampler,
         .initial = initial,
         .active = active,
         .similarity = group.term->similarity,
         .bending_weight = group.bending != nullptr ? std::optional(1.0) : std::nullopt}));
  }
  return programs;
}

std::int64_t field_bytes(const Chain& chain) {
  std::int64_t bytes = 0;
  for (const Link& link : chain) bytes += is_a<FieldLink>(link) ? point_count(link) * kFloat4Bytes : 0;
  return bytes;
}

Operation outline_level(const std::string& name, const LevelShape& shape, const Chain& initial,
                        const Link& active) {
  if (casts_rays(shape)) return outline_ray_level(shape, name);
  const auto iterations = static_cast<double>(shape.options.descent.iterations);
  double each = static_cast<double>(resident_size(active)) * kParameterStep;
  for (const TermGroup& group : shape.groups) {
    each += static_cast<double>(sample_count(group.sampler, shape.fixed_grid(group.view).box())) *
            (is_a<SplineLink>(active) ? kSplineSample : kLinearSample);
    if (group.term->rigidity) each += static_cast<double>(resident_size(active)) * kSplineSample;
  }
  double filtered = 0;
  for (const int number : shape.used_views) {
    const View& view = shape.views.all[number];
    filtered +=
        static_cast<double>(view.fixed.voxels_read(shape.number) + view.moving.voxels_read(shape.number));
  }
  const double core_seconds = iterations * each + filtered * kFilteredVoxel;
  return {.name = name,
          .host_bytes = shape.host_bytes(active),
          .core_seconds = is_a<KernelLink>(active) ? 0 : core_seconds,  // A GPU would not take it.
          .gpu_seconds = iterations * kLaunchedIteration,
          .programs = level_programs(shape, initial, active)};
}

std::vector<Operation> outline_stage(std::span<const PairGrids> pairs, const StageOptions& stage, int number,
                                     Chain& chain) {
  struct Owned {
    StageOptions stage;
    std::vector<PairGrids> pairs;
    Views views;
    Chain initial;
  };
  check_landmarks(stage);
  const auto owned =
      std::make_shared<const Owned>(Owned{stage, {pairs.begin(), pairs.end()}, {stage, pairs}, chain});
  const Grid& fixed = pairs.front().fixed;
  Link link{.combination = stage.combination};
  if (const auto* linear = std::get_if<LinearOptions>(&stage.transform)) {
    check_scales(*linear, fixed.dimension);
    link.shape = LinearLink::identity(linear->kind, fixed.dimension);
  } else if (std::holds_alternative<KernelOptions>(stage.transform)) {
    link.shape =
        KernelLink{.parameters = std::vector<double>(stage.landmarks.fixed.size() * fixed.dimension)};
  }
  std::vector<Operation> levels;
  for (int level = 0; level < std::ssize(stage.levels); ++level) {
    if (const auto* spline = std::get_if<SplineOptions>(&stage.transform)) {
      link.shape = spline_shape(*spline, stage.levels[level].grid_spacing_factor, fixed, fixed);
      check_passive_edge(std::get<SplineLink>(link.shape).lattice, stage.levels[level].passive_edge_width);
    }
    const LevelShape shape(owned->stage, level, owned->views, pairs);
    check_terms(shape, pairs, chain, link);
    levels.push_back(outline_level(level_name({number, level}), shape, chain, link));
    levels.back().host_bytes += field_bytes(chain);
    levels.back().footprint = [owned, shape, link](int group_size) {
      return shape.footprint(owned->pairs, {}, owned->initial, link, group_size);
    };
  }
  chain.push_back(link);
  return levels;
}

Chain without_points(const Chain& chain) {
  Chain shapes;
  for (const Link& link : chain) {
    const auto* spline = std::get_if<SplineLink>(&link.shape);
    shapes.push_back(spline ? Link{SplineLink{spline->lattice, spline->order}, link.combination} : link);
  }
  return shapes;
}

}  // namespace

RegistrationOutline outline_registration(std::span<const PairGrids> pairs, const Chain& initial,
                                         std::span<const StageOptions> stages) {
  check_pairs(pairs, initial);
  if (std::ssize(initial) + std::ssize(stages) > kMaxChainLinks) {
    throw InputError(
        fmt::format("the chain of transforms would be longer than the limit of {}", kMaxChainLinks));
  }

  RegistrationOutline outline{.shapes = without_points(initial)};
  for (int number = 0; number < std::ssize(stages); ++number) {
    try {
      outline.stages.push_back(outline_stage(pairs, stages[number], number, outline.shapes));
    } catch (const SettingError& error) {
      throw SettingError(error.key(), error.problem(), number);
    }
  }
  if (outline.stages.empty()) return outline;
  Operation& first = outline.stages[0][0];
  std::int64_t reading = 0;
  for (const PairGrids& grids : pairs) {
    reading += (grids.fixed.count() + grids.moving.count()) * kFloatBytes;
    // A mask is an image of floats while it is read, beside the other inputs.
    for (const std::optional<Grid>& mask : {grids.fixed_mask, grids.moving_mask}) {
      if (mask) reading += mask->count() * kFloatBytes + mask_bytes(*mask);
    }
    first.gpu_seconds += static_cast<double>(grids.fixed.count() + grids.moving.count()) * kTransferredVoxel;
  }
  first.host_bytes = std::max(first.host_bytes, reading);
  return outline;
}

Operation outline_warp(const std::string& name, ResampleShape shape, std::int64_t held_bytes) {
  constexpr double kWithSlopes = 8;
  constexpr double kInverted = 30;
  constexpr double kLandmarksPerSpline = 8;
  shape.chain = without_points(shape.chain);
  double steps = 0;
  for (const Link& link : shape.chain) {
    if (!is_a<LinearLink>(link))
      steps += 1 + (is_a<KernelLink>(link)
                        ? static_cast<double>(link.parameters().size()) / 3 / kLandmarksPerSpline
                        : 0);
  }
  const std::int64_t input = shape.moving ? shape.moving->count() * shape.channels : 0;
  const std::int64_t prefiltered = shape.interpolation.spline_order() > 1 ? input : 0;
  const std::int64_t values =
      shape.grid.count() * channels_of(shape.output, shape.grid.dimension) * shape.channels;
  const double per_step =
      shape.inverse                                                                           ? kInverted
      : shape.output == ResampleOutput::image || shape.output == ResampleOutput::displacement ? 1
                                                                                              : kWithSlopes;
  const double each = shape.casts_rays
                          ? CasterShape{*shape.moving}.core_seconds()
                          : kWarpedVoxel * shape.channels * ((prefiltered > 0 ? 2 : 0.6) + per_step * steps);
  std::vector<opencl::ProgramVariant> programs;
  if (!shape.casts_rays) {
    if (prefiltered > 0) programs.emplace_back(opencl::BasicVariant{});
    programs.emplace_back(opencl::ResampleVariant{shape.grid.dimension, shape.output, shape.interpolation,
                                                  false, shape.inverse});
  }
  return {.name = name,
          .footprint = [shape](int) { return resample_footprint(shape); },
          .host_bytes = held_bytes + field_bytes(shape.chain) + prefiltered * kFloatBytes +
                        std::min(values, kSlabValues) * kSlabBytesPerValue,
          .core_seconds = static_cast<double>(shape.grid.count()) * each +
                          static_cast<double>(prefiltered) * kFilteredVoxel,
          .gpu_seconds = static_cast<double>(input + values) * kTransferredVoxel,
          .programs = std::move(programs)};
}

}  // namespace voxwarp
