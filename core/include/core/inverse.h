// Running a chain backward.
#pragma once

#include "core/resample_layout.h"

namespace voxwarp {

/// The inverse of linear_part(). Throws InputError if there is none.
Affine inverse_linear_part(const Chain& chain);

/// Finds the point that a chain sends to a target, in double precision. Where there is none, as in a fold, it
/// is the one that came closest. Of two, one that the chain displaces is preferred to one beyond its
/// lattices. The chain must outlive it.
class PointInverter {
 public:
  PointInverter(const Chain& chain, int dimension);
  Point operator()(const Point& target) const;

 private:
  Affine back_;
  Grid grid_;  ///< On which the resampler's search runs.
  Affine to_index_, to_source_;
  ResampleLayout layout_;
  PointMapper forward_;
};

std::vector<Point> invert_points(const Chain& chain, int dimension, std::vector<Point> targets);

}  // namespace voxwarp
