// Running a chain backward.
#pragma once

#include "core/transform.h"

namespace voxwarp {

/// The inverse of linear_part(). Throws InputError if there is none.
Affine inverse_linear_part(const Chain& chain);

/// The points that a chain sends to `targets`, in double precision. Where there is none, as in a fold, it is
/// the one that came closest. Of two, one that the chain displaces is preferred to one beyond its lattices.
std::vector<Point> invert_points(const Chain& chain, int dimension, const std::vector<Point>& targets);

}  // namespace voxwarp
