// Images in double precision: filters, interpolators and masks.
#pragma once

#include <vector>

#include "core/backend.h"

namespace voxwarp::reference {

/// Calls `visit(voxel)` in storage order.
template <class Visit>
void for_each_voxel(const Box& box, Visit visit) {
  for (std::int64_t z = 0; z < box.size[2]; ++z) {
    for (std::int64_t y = 0; y < box.size[1]; ++y) {
      for (std::int64_t x = 0; x < box.size[0]; ++x) {
        visit(Index3{box.start[0] + x, box.start[1] + y, box.start[2] + z});
      }
    }
  }
}

inline std::int64_t offset_of(const Index3& voxel, const Index3& size) {
  return (voxel[2] * size[1] + voxel[1]) * size[0] + voxel[0];
}

struct Raster {
  explicit Raster(const Grid& where) : grid(where), values(where.count()) {}
  explicit Raster(const Image& image)
      : grid(image.grid), values(image.voxels.span().begin(), image.voxels.span().end()) {}

  double& operator[](const Index3& voxel) { return values[offset_of(voxel, grid.size)]; }
  double operator[](const Index3& voxel) const { return values[offset_of(voxel, grid.size)]; }

  Grid grid;
  std::vector<double> values;
};

Raster filtered(Raster raster, const Filter& filter);

/// The coefficients of the mirrored B-spline that passes through every voxel, by solving for them.
Raster prefiltered(Raster raster, int order);

class Interpolator {
 public:
  Interpolator(const Image& image, Interpolation how);

  /// Whether an index is in [-0.5, n - 0.5) on every axis.
  bool covers(const Vec3& index) const;
  double operator()(Vec3 index) const;
  /// By the index, from differences: between the adjacent voxels for `nearest`, else over a tiny step.
  Vec3 gradient(const Vec3& index) const;

 private:
  Vec3 clamped(const Vec3& index) const;
  double tap_weight(int axis, double at, double voxel) const;
  double weighed(const Vec3& index) const;

  Interpolation how_;
  Raster coefficients_;
};

/// Whether the voxel of `mask` nearest to a physical point exists and is set. A null mask holds everything.
bool in_mask(const Mask* mask, const Vec3& point);

/// The voxels of `grid` under the bounding box of the mask's voxel centres. That box lies along the
/// mask's axes, or else along the world's.
Box cropped_region(const Grid& grid, const Mask* mask, bool along_world = false);

IntensityRange range_of(const Image& image, const Mask* mask);

}  // namespace voxwarp::reference
