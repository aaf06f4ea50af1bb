#include "warp/residual.h"

#include <fmt/core.h>

#include "core/sampler.h"

namespace voxwarp {
namespace {

/// `tolerated` is the share of points that may be unreached without a warning.
void report_residual(const std::string& name, const std::vector<Point>& reached,
                     const std::vector<Point>& targets, double tolerance_mm, double tolerated,
                     RunContext& context) {
  InverseResidual residual{name, std::ssize(targets)};
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const double miss = (reached[i].mm - targets[i].mm).norm();
    residual.mean_mm += miss / static_cast<double>(targets.size());
    residual.largest_mm = std::max(residual.largest_mm, miss);
    if (!(miss <= tolerance_mm)) ++residual.unreached;
  }
  context.log.add_residual(residual);
  if (static_cast<double>(residual.unreached) <= tolerated * static_cast<double>(residual.points)) return;
  context.log.warn(fmt::format(
      "{}: {} of {} points checked have no inverse, and miss by up to {:.3g}; the transform folds or "
      "jumps there, as it does at the edge of its grid",
      name, residual.unreached, residual.points, residual.largest_mm));
}

}  // namespace

SpotCheck::SpotCheck(const WarpJob& job, Backend& cpu) {
  constexpr std::int64_t kAbout = 30000;
  const Index3 step = grid_of_about(kAbout, job.grid.box(), job.grid.dimension).grid_spacing;
  Grid grid = job.grid;
  for (int axis = 0; axis < grid.dimension; ++axis) {
    grid.size[axis] = divide_up(grid.size[axis], step[axis]);
    grid.spacing[axis] *= static_cast<double>(step[axis]);
  }
  std::vector<float> field(grid.count() * grid.dimension);
  cpu.resampler(
         {.grid = grid, .chain = job.chain, .output = ResampleOutput::displacement, .inverse = job.inverse},
         {})
      ->read(grid.box(), field.data());
  const Affine to_point = grid.index_to_point();
  auto value = field.begin();
  for (const ContinuousIndex& voxel : grid_points({.kind = SamplerKind::full}, grid, nullptr)) {
    voxels.push_back({to_point(voxel.voxels)});
    mapped.push_back(voxels.back());
    for (int axis = 0; axis < grid.dimension; ++axis) mapped.back().mm[axis] += *value++;
  }
}

void report_point_residual(const Chain& chain, const std::vector<Point>& sources,
                           const std::vector<Point>& targets, RunContext& context) {
  // Points come with no grid, so the yardstick is how far the chain moves them beyond its linear part.
  const Affine linear = linear_part(chain);
  double tolerance = 0;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    tolerance = std::max(tolerance, 1e-3 * (linear(sources[i].mm) - targets[i].mm).norm() +
                                        1e-9 * (targets[i].mm.norm() + sources[i].mm.norm()));
  }
  report_residual("points", map_points(chain, sources), targets, tolerance, 0, context);
}

void report_grid_residual(const WarpJob& job, RunContext& context) {
  constexpr double kVoxels = 0.1;
  constexpr double kEdgeShare = 0.05;  // A grid usually reaches a little past a lattice's edge.
  const SpotCheck check(job, context.dispatcher.cpu());
  report_residual(job.name, map_points(job.chain, check.mapped), check.voxels,
                  kVoxels * job.grid.spacing.head(job.grid.dimension).minCoeff(), kEdgeShare, context);
}

}  // namespace voxwarp
