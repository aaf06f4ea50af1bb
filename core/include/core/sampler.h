// Which points of a fixed image a sampler may take.
#pragma once

#include <functional>
#include <vector>

#include "core/mask.h"
#include "core/portable/sampling.h"
#include "core/settings.h"

namespace voxwarp {

/// The voxels of `grid` that enclose the outer faces of `mask`'s voxels, or all of them without a mask. May
/// be empty.
Box sampled_region(const Grid& grid, const Mask* mask);

/// A grid sampler that takes about `count` points of `region`.
SamplerOptions grid_of_about(std::int64_t count, const Box& region, int dimension);

/// The number of samples in a set, before a mask drops any.
std::int64_t sample_count(const SamplerOptions& options, const Box& region);

/// Visits the voxels that a grid sampler takes, for as long as `visit` returns true.
void for_each_grid_point(const SamplerOptions& options, const Grid& grid, const Mask* mask,
                         const std::function<bool(const Index3&)>& visit);
bool has_grid_point(const SamplerOptions& options, const Grid& grid, const Mask* mask);
std::vector<ContinuousIndex> grid_points(const SamplerOptions& options, const Grid& grid, const Mask* mask);

portable::MaskShape mask_shape(const Grid& seen_from, const Mask* mask);

/// Below this share of its region, a mask is drawn from a list of cells instead of by trial and error.
constexpr double kSparseMaskShare = 1.0 / 16;

struct Sampler {
  /// Sets with different keys are independent. `options.region_size_mm` must be set if regions are random.
  Sampler(const SamplerOptions& options, const Grid& grid, const Mask* mask, std::uint32_t key);
  Sampler(const Landmarks& landmarks, const Grid& grid);

  portable::Sampling constants{};
  std::vector<portable::float4> cells;
};

}  // namespace voxwarp
