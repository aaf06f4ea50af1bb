// Between the public types and the project's own.
#pragma once

#include "core/image.h"
#include "io/image_file.h"
#include "voxwarp/image.h"

namespace voxwarp {

/// Throws InputError if the geometry is impossible or past a limit.
Grid grid_of(const Geometry& geometry);
Geometry geometry_of(const Grid& grid);
io::ReadOptions read_options_of(const ReadSettings& settings);

inline Point point_of(const Coordinates& at, int dimension) {
  return {{at[0], at[1], dimension == 3 ? at[2] : 0}};
}
inline Coordinates coordinates_of(const Point& point) { return {point.mm[0], point.mm[1], point.mm[2]}; }
Mat3 matrix_of(const Matrix& rows, int dimension);

/// The grid as elastix sees it: without its direction, if UseDirectionCosines is off.
Grid as_seen(Grid grid, bool use_direction_cosines);

}  // namespace voxwarp
