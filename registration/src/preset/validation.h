// Measures by which the dense stage judges its own work. It optimises neither.
#pragma once

#include "dense/displacement.h"
#include "dense/images.h"

namespace voxwarp::preset {

struct ValidationScores {
  /// How parallel the gradients of the finest level are: 0 by chance, and 1 for copies. Coarser levels cannot
  /// see this detail, so they improve it only by finding true correspondences.
  double detail = 0;
  double information = 0;  ///< Mutual information, in nats.
};

/// On a sample of the voxels of `finest`. The displacement may be those of any level, or empty.
ValidationScores validation_scores(const DenseImages& finest, const Displacement& displacement);

}  // namespace voxwarp::preset
