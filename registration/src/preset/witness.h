// Measures by which the dense stage judges its own work. It optimises neither.
#pragma once

#include "preset/dense_pyramid.h"

namespace voxwarp::preset {

struct Testimony {
  /// How parallel the gradients of the finest level are: 0 by chance, and 1 for copies. Coarser levels cannot
  /// see this detail, so they improve it only by finding true correspondences.
  double detail = 0;
  double information = 0;  ///< Mutual information, in nats.
};

/// On a sample of the voxels of `finest`. The shifts may be those of any level, or empty.
Testimony testify(const DenseImages& finest, const Shifts& shifts);

}  // namespace voxwarp::preset
