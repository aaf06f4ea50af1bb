#include "core/sampler.h"

#include <algorithm>
#include <cmath>

#include "core/mapping.h"

namespace voxwarp {
namespace {

/// Enough that a mask at kSparseMaskShare loses one sample in ten million.
constexpr int kAttempts = 256;
/// A random region may miss the mask altogether, and is then better given up early.
constexpr int kAttemptsInRandomRegion = 32;

struct GridAxis {
  std::int64_t first, step, count;
};

GridAxis grid_axis(const SamplerOptions& options, const Box& region, int axis) {
  const std::int64_t length = region.size[axis];
  const std::int64_t step =
      options.kind == SamplerKind::full ? 1 : std::min(options.grid_spacing[axis], length);
  if (length == 0) return {0, 1, 0};
  const std::int64_t count = 1 + (length - 1) / step;
  return {region.start[axis] + (length - 1 - (count - 1) * step) / 2, step, count};
}

/// The outer faces of a mask's voxels, in its own indices.
Bounds edges_of(const Mask& mask) {
  Bounds edges = centres_of(mask.bounds());
  edges.lower.head(mask.grid().dimension).array() -= 0.5;
  edges.upper.head(mask.grid().dimension).array() += 0.5;
  return edges;
}

/// The voxels of `grid` that enclose `bounds`, which are in its indices.
Box voxels_around(const Bounds& bounds, const Grid& grid) {
  constexpr double kRoundingVoxels = 1e-6;
  Box region;
  for (int axis = 0; axis < 3; ++axis) {
    const double first = std::max(std::floor(bounds.lower[axis] + kRoundingVoxels), 0.0);
    const double last =
        std::min(std::ceil(bounds.upper[axis] - kRoundingVoxels), static_cast<double>(grid.size[axis] - 1));
    if (last < first) return {};
    region.start[axis] = static_cast<std::int64_t>(first);
    region.size[axis] = static_cast<std::int64_t>(last - first) + 1;
  }
  return region;
}

/// elastix centres its grid of samples in a box along the world's axes, which is wider than `region` if the
/// mask or the image is oblique. These are the same samples, less those beyond the region.
GridAxis masked_grid_axis(const SamplerOptions& options, const Grid& grid, const Mask* mask,
                          const Box& region, int axis) {
  const GridAxis own = grid_axis(options, region, axis);
  if (mask == nullptr || own.step == 1 || own.step != options.grid_spacing[axis]) return own;
  const Bounds world = map_bounds(mask->grid().index_to_point(), edges_of(*mask));
  const GridAxis wide =
      grid_axis(options, voxels_around(map_bounds(grid.point_to_index(), world), grid), axis);
  const std::int64_t skipped = ((wide.first - region.start[axis]) % own.step + own.step) % own.step;
  return {region.start[axis] + skipped, own.step, divide_up(region.size[axis] - skipped, own.step)};
}

double share_inside(const Grid& grid, const Box& region, const Mask& mask) {
  const double cell = std::abs(determinant(index_to_index(mask.grid(), grid).matrix));
  return static_cast<double>(mask.count()) * cell / static_cast<double>(region.count());
}

/// The centres of the mask's voxels that reach into the region, in voxels of `grid`.
std::vector<portable::float4> mask_cells(const Grid& grid, const Box& region, const Mask& mask) {
  const Affine to_grid = index_to_index(mask.grid(), grid);
  const Vec3 reach = to_grid.matrix.cwiseAbs() * Vec3::Constant(0.5);
  const Bounds within = centres_of(region);
  std::vector<portable::float4> cells;
  for (const ContinuousIndex& voxel : grid_points({.kind = SamplerKind::full}, mask.grid(), &mask)) {
    const Vec3 centre = to_grid(voxel.voxels);
    if ((centre + reach - within.lower).minCoeff() >= 0 && (centre - reach - within.upper).maxCoeff() <= 0) {
      cells.push_back(to_float4(centre));
    }
  }
  return cells;
}

}  // namespace

Box sampled_region(const Grid& grid, const Mask* mask) {
  if (mask == nullptr) return grid.box();
  if (mask->count() == 0) return {};
  return voxels_around(map_bounds(index_to_index(mask->grid(), grid), edges_of(*mask)), grid);
}

SamplerOptions grid_of_about(std::int64_t count, const Box& region, int dimension) {
  const double voxels_each = static_cast<double>(region.count()) / static_cast<double>(count);
  const std::int64_t step = std::max<std::int64_t>(1, std::llround(std::pow(voxels_each, 1.0 / dimension)));
  return {.kind = SamplerKind::grid, .grid_spacing = {step, step, step}};
}

std::int64_t sample_count(const SamplerOptions& options, const Box& region) {
  if (options.is_random() || options.kind == SamplerKind::landmarks) return options.count;
  return grid_axis(options, region, 0).count * grid_axis(options, region, 1).count *
         grid_axis(options, region, 2).count;
}

void for_each_grid_point(const SamplerOptions& options, const Grid& grid, const Mask* mask,
                         const std::function<bool(const Index3&)>& visit) {
  const Box region = sampled_region(grid, mask);
  const GridAxis x = masked_grid_axis(options, grid, mask, region, 0);
  const GridAxis y = masked_grid_axis(options, grid, mask, region, 1);
  const GridAxis z = masked_grid_axis(options, grid, mask, region, 2);
  const portable::MaskShape shape = mask_shape(grid, mask);
  for (std::int64_t k = 0; k < z.count; ++k) {
    for (std::int64_t j = 0; j < y.count; ++j) {
      for (std::int64_t i = 0; i < x.count; ++i) {
        const Index3 voxel{x.first + i * x.step, y.first + j * y.step, z.first + k * z.step};
        const bool inside =
            mask == nullptr || portable::in_mask(&shape, mask->words().data(), to_float4(to_vector(voxel)));
        if (inside && !visit(voxel)) return;
      }
    }
  }
}

bool has_grid_point(const SamplerOptions& options, const Grid& grid, const Mask* mask) {
  bool found = false;
  for_each_grid_point(options, grid, mask, [&](const Index3&) { return !(found = true); });
  return found;
}

std::vector<ContinuousIndex> grid_points(const SamplerOptions& options, const Grid& grid, const Mask* mask) {
  std::vector<ContinuousIndex> points;
  for_each_grid_point(options, grid, mask, [&](const Index3& voxel) {
    points.push_back({to_vector(voxel)});
    return true;
  });
  return points;
}

portable::MaskShape mask_shape(const Grid& seen_from, const Mask* mask) {
  portable::MaskShape shape{};
  if (mask == nullptr) return shape;
  // Voxels of a coarse level lie exactly between two of the mask's. The nudge settles such ties upward, the
  // same way on every back end, where rounding would settle them at random.
  constexpr double kNudgeVoxels = 1.0 / 2048;
  Affine cell = index_to_index(seen_from, mask->grid());
  cell.offset.array() += 0.5 + kNudgeVoxels;
  shape.cell = to_affine4(cell);
  std::copy(mask->grid().size.begin(), mask->grid().size.end(), shape.size);
  shape.words_per_row = static_cast<int>(Mask::words_per_row(mask->grid()));
  return shape;
}

Sampler::Sampler(const Landmarks& landmarks, const Grid& grid) {
  constants.kind = portable::kListed;
  constants.count = static_cast<std::uint32_t>(landmarks.fixed.size());
  const Affine to_index = grid.point_to_index();
  for (const Point& point : landmarks.fixed) cells.push_back(to_float4(to_index(point.mm)));
  for (std::size_t i = 0; i < landmarks.fixed.size(); ++i)
    cells.push_back(to_float4(landmarks.moving[i].mm - landmarks.fixed[i].mm));
}

Sampler::Sampler(const SamplerOptions& options, const Grid& grid, const Mask* mask, std::uint32_t key) {
  const Box region = sampled_region(grid, mask);
  const Bounds bounds = centres_of(region);
  const Vec3 extent = bounds.upper - bounds.lower;
  constants.lower = to_float4(bounds.lower);
  constants.extent = constants.window = to_float4(extent);
  constants.count = region.empty() ? 0 : static_cast<std::uint32_t>(sample_count(options, region));
  constants.key = key;
  constants.attempts = kAttempts;

  if (!options.is_random() || region.empty()) {
    constants.kind = portable::kOnGrid;
    for (int axis = 0; axis < 3; ++axis) {
      const GridAxis along = masked_grid_axis(options, grid, mask, region, axis);
      constants.grid_first[axis] = static_cast<int>(along.first);
      constants.grid_step[axis] = static_cast<int>(along.step);
      constants.grid_count[axis] = static_cast<std::uint32_t>(along.count);
    }
    constants.count = constants.grid_count[0] * constants.grid_count[1] * constants.grid_count[2];
    return;
  }
  const bool anywhere = options.kind == SamplerKind::random_coordinate;
  constants.kind = anywhere ? portable::kAnywhere : portable::kAtVoxels;
  if (anywhere && options.random_region) {
    constants.window = to_float4(options.region_size_mm.value().cwiseQuotient(grid.spacing).cwiseMin(extent));
    constants.attempts = kAttemptsInRandomRegion;
    return;
  }
  if (mask == nullptr || share_inside(grid, region, *mask) >= kSparseMaskShare) return;

  if (anywhere) {
    cells = mask_cells(grid, region, *mask);
    Affine jitter{index_to_index(mask->grid(), grid).matrix};
    for (int axis = 0; axis < 3; ++axis) {
      if (extent[axis] > 0) continue;  // A region one voxel thick has no room to spread in.
      jitter.matrix.row(axis).setZero();
      for (portable::float4& cell : cells) cell[axis] = constants.lower[axis];
    }
    jitter.offset = -jitter.matrix * Vec3::Constant(0.5);
    constants.jitter = to_affine4(jitter);
  } else {
    for (const ContinuousIndex& voxel : grid_points({.kind = SamplerKind::full}, grid, mask)) {
      cells.push_back(to_float4(voxel.voxels));
    }
  }
  constants.cell_count = static_cast<std::uint32_t>(cells.size());
}

}  // namespace voxwarp
