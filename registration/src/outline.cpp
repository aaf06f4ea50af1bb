#include "registration/outline.h"

#include <fmt/core.h>

#include <cmath>

#include "core/error.h"
#include "core/footprint.h"
#include "core/limits.h"
#include "core/mapping.h"
#include "core/sampler.h"
#include "lattice.h"
#include "level_shape.h"
#include "linear_start.h"
#include "warp.h"

namespace voxwarp {
namespace {

// Rough costs in seconds, which only decide whether `auto` starts a GPU.
constexpr double kLinearSample = 20e-9;
constexpr double kSplineSample = 60e-9;
constexpr double kParameterStep = 0.3e-9;
constexpr double kFilteredVoxel = 1.5e-9;
constexpr double kWarpedVoxel = 5e-9;
constexpr double kLaunchedIteration = 80e-6;
constexpr double kTransferredVoxel = 1e-9;

void check_terms(const LevelShape& shape, const PairGrids& grids, const Chain& initial, bool spline) {
  const auto& terms = shape.options.terms;
  if (std::none_of(terms.begin(), terms.end(), [](const TermOptions& term) { return term.use; })) {
    throw SettingError("Metric0Use", fmt::format("leaves no metric in use at level {}", shape.number));
  }
  for (const TermGroup& group : shape.groups) {
    const auto& similarity = group.term->similarity;
    if (group.sampler.kind == SamplerKind::random_sparse_mask && !grids.fixed_mask) {
      throw SettingError("ImageSampler",
                         "\"RandomSparseMask\" needs a fixed mask; give -fMask, or use \"Random\"");
    }
    if (sample_count(group.sampler, shape.fixed_grid().box()) > kMaxSamples) {
      throw SettingError(
          "ImageSampler",
          fmt::format("takes more than the limit of {} samples; use a random sampler", kMaxSamples));
    }
    if (similarity && similarity->has_histogram() && similarity->moving_axis.kernel_order == 0) {
      throw SettingError("MovingKernelBSplineOrder", "0 has no derivative; use 1, 2 or 3");
    }
    if (group.bending_weight && !spline && !is_linear(initial)) {
      throw SettingError(
          "Metric",
          "\"TransformBendingEnergyPenalty\" cannot steer a linear stage that follows a B-spline; remove it");
    }
  }
}

Operation outline_level(const std::string& name, const LevelShape& shape, const Link& active) {
  const auto iterations = static_cast<double>(shape.options.descent.iterations);
  double samples = 0;
  for (const TermGroup& group : shape.groups)
    samples += static_cast<double>(sample_count(group.sampler, shape.fixed_grid().box()));
  const double each =
      samples * (std::holds_alternative<SplineLink>(active.shape) ? kSplineSample : kLinearSample) +
      static_cast<double>(resident_size(active)) * kParameterStep;
  const auto filtered =
      static_cast<double>(shape.fixed.voxels_read(shape.number) + shape.moving.voxels_read(shape.number));
  return {.name = name,
          .host_bytes = shape.host_bytes(active),
          .core_seconds = iterations * each + filtered * kFilteredVoxel,
          .gpu_seconds = iterations * kLaunchedIteration};
}

std::vector<Operation> outline_stage(const PairGrids& grids, const StageOptions& stage, int number,
                                     Chain& chain) {
  struct Owned {
    StageOptions stage;
    Pyramid fixed, moving;
    Chain initial;
  };
  const auto owned = std::make_shared<const Owned>(
      Owned{stage, {stage.fixed_pyramid, grids.fixed}, {stage.moving_pyramid, grids.moving}, chain});
  Link link{.combination = stage.combination};
  if (const auto* linear = std::get_if<LinearOptions>(&stage.transform)) {
    check_scales(*linear, grids.fixed.dimension);
    link.shape = LinearLink::identity(linear->kind, grids.fixed.dimension);
  }
  std::vector<Operation> levels;
  for (int level = 0; level < std::ssize(stage.levels); ++level) {
    const auto* spline = std::get_if<SplineOptions>(&stage.transform);
    if (spline != nullptr) {
      link.shape = spline_shape(*spline, stage.levels[level].grid_spacing_factor, grids.fixed, grids.fixed);
      check_passive_edge(std::get<SplineLink>(link.shape).lattice, stage.levels[level].passive_edge_width);
    }
    const LevelShape shape(owned->stage, level, owned->fixed, owned->moving, grids.fixed);
    check_terms(shape, grids, chain, spline != nullptr);
    levels.push_back(outline_level(level_name(number, level), shape, link));
    levels.back().footprint = [owned, shape, grids, link](int group_size) {
      return shape.footprint(grids, nullptr, owned->initial, link, group_size);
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

RegistrationOutline outline_registration(const PairGrids& grids, const Chain& initial,
                                         std::span<const StageOptions> stages) {
  const auto check_dimension = [&](const std::optional<Grid>& grid, const char* name) {
    if (!grid || grid->dimension == grids.fixed.dimension) return;
    throw InputError(fmt::format("the fixed image is {}D, and the {} is {}D", grids.fixed.dimension, name,
                                 grid->dimension));
  };
  check_dimension(grids.moving, "moving image");
  check_dimension(grids.fixed_mask, "fixed mask");
  check_dimension(grids.moving_mask, "moving mask");
  if (std::ssize(initial) + std::ssize(stages) > kMaxChainLinks) {
    throw InputError(
        fmt::format("the chain of transforms would be longer than the limit of {}", kMaxChainLinks));
  }

  RegistrationOutline outline{.shapes = without_points(initial)};
  for (int number = 0; number < std::ssize(stages); ++number) {
    try {
      outline.stages.push_back(outline_stage(grids, stages[number], number, outline.shapes));
    } catch (const SettingError& error) {
      throw SettingError(error.key(), error.problem(), number);
    }
  }
  if (!outline.stages.empty()) {
    // A mask is an image of floats while it is read, beside the other inputs.
    std::int64_t reading = (grids.fixed.count() + grids.moving.count()) * kFloatBytes;
    for (const std::optional<Grid>& mask : {grids.fixed_mask, grids.moving_mask}) {
      if (mask) reading += mask->count() * kFloatBytes + mask_bytes(*mask);
    }
    Operation& first = outline.stages[0][0];
    first.host_bytes = std::max(first.host_bytes, reading);
    first.gpu_seconds += static_cast<double>(grids.fixed.count() + grids.moving.count()) * kTransferredVoxel;
  }
  return outline;
}

Operation outline_warp(const std::string& name, const Grid& grid, const Chain& chain, ResampleOutput output,
                       const std::optional<Grid>& moving, const Interpolation& interpolation,
                       std::int64_t held_bytes) {
  const Chain shapes = without_points(chain);
  const auto splines = std::count_if(chain.begin(), chain.end(), [](const Link& link) {
    return std::holds_alternative<SplineLink>(link.shape);
  });
  const std::int64_t input = moving ? moving->count() : 0;
  const std::int64_t prefiltered = interpolation.spline_order() > 1 ? input : 0;
  const std::int64_t values = grid.count() * channels_of(output, grid.dimension);
  const double per_spline = output == ResampleOutput::image || output == ResampleOutput::displacement ? 1 : 8;
  const double each =
      kWarpedVoxel * ((prefiltered > 0 ? 2 : 0.6) + per_spline * static_cast<double>(splines));
  return {.name = name,
          .footprint =
              [=](int) {
                return resample_footprint(grid, shapes, output, moving ? &*moving : nullptr, interpolation);
              },
          .host_bytes =
              held_bytes + prefiltered * kFloatBytes + std::min(values, kSlabValues) * kSlabBytesPerValue,
          .core_seconds =
              static_cast<double>(grid.count()) * each + static_cast<double>(prefiltered) * kFilteredVoxel,
          .gpu_seconds = static_cast<double>(input + values) * kTransferredVoxel};
}

double seconds_saved_by_gpu(std::span<const Operation> operations, int threads) {
  double saved = 0;
  for (const Operation& operation : operations)
    saved += operation.core_seconds / threads - operation.gpu_seconds;
  return saved;
}

}  // namespace voxwarp
