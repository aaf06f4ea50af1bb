#pragma once

#include "core/geometry.h"
#include "core/host_array.h"

namespace voxwarp {

/// A physical displacement at each voxel of a grid. Every number is finite.
struct Field {
  /// x, y, z and a zero, as kernels read them. z is zero in 2D.
  using Vector = std::array<float, 4>;

  explicit Field(Grid where) : grid(std::move(where)), vectors(grid.count()) {}

  Grid grid;
  HostArray<Vector> vectors;
};
using FieldPtr = std::shared_ptr<const Field>;

}  // namespace voxwarp
