#include "geometry.h"

#include <fmt/core.h>

#include "core/error.h"
#include "core/limits.h"

namespace voxwarp {

Mat3 matrix_of(const Matrix& rows, int dimension) {
  Mat3 matrix = Mat3::Identity();
  for (int row = 0; row < dimension; ++row) {
    for (int column = 0; column < dimension; ++column) matrix(row, column) = rows[row][column];
  }
  return matrix;
}

Grid grid_of(const Geometry& geometry) {
  const int dimension = geometry.dimension;
  if (dimension != 2 && dimension != 3)
    throw InputError(fmt::format("a geometry has 2 or 3 dimensions, not {}", dimension));
  Grid grid{.dimension = dimension,
            .origin = point_of(geometry.origin, dimension),
            .direction = matrix_of(geometry.direction, dimension)};
  for (int axis = 0; axis < dimension; ++axis) {
    grid.size[axis] = geometry.size[axis];
    grid.spacing[axis] = geometry.spacing[axis];
    if (grid.size[axis] < 1 || grid.size[axis] > kMaxAxisVoxels) {
      throw InputError(fmt::format("a geometry's size is {} on axis {}; give 1 to {}", grid.size[axis], axis,
                                   kMaxAxisVoxels));
    }
    if (!std::isfinite(grid.spacing[axis]) || grid.spacing[axis] <= 0) {
      throw InputError(fmt::format(
          "a geometry's spacing is {} on axis {}; give a positive length, and flip the direction instead",
          grid.spacing[axis], axis));
    }
  }
  if (grid.size[0] * grid.size[1] > kMaxPlaneVoxels || grid.count() > kMaxImageVoxels) {
    throw InputError(fmt::format("a geometry is too large; the limits are {} voxels a plane and {} in all",
                                 kMaxPlaneVoxels, kMaxImageVoxels));
  }
  if (!grid.origin.mm.allFinite()) throw InputError("a geometry's origin is not finite");
  if (!grid.direction.allFinite() || std::abs(determinant(grid.direction)) < 1e-6) {
    throw InputError("a geometry's direction is singular; give a unit vector in each column");
  }
  return grid;
}

Geometry geometry_of(const Grid& grid) {
  Geometry geometry{grid.dimension, grid.size, coordinates_of({grid.spacing}), coordinates_of(grid.origin)};
  for (int row = 0; row < 3; ++row) geometry.direction[row] = coordinates_of({grid.direction.row(row)});
  return geometry;
}

io::ReadOptions read_options_of(const ReadSettings& settings) {
  return {settings.calibration.value_or(Calibration::declared),
          settings.colour.value_or(false),
          settings.spacing,
          settings.level,
          settings.channel,
          settings.geometry ? std::optional(grid_of(*settings.geometry)) : std::nullopt};
}

Grid as_seen(Grid grid, bool use_direction_cosines) {
  if (!use_direction_cosines) grid.direction = Mat3::Identity();
  return grid;
}

}  // namespace voxwarp
