// ANTs' metrics and one level of SyN, voxel by voxel and in double precision.
#pragma once

#include "reference/raster.h"
#include "voxwarp/ants_stage.h"

namespace voxwarp::reference {

/// The images are taken as they are, and compared on the grid of the first fixed one.
struct SynProblem {
  AntsStage stage;  ///< Of one level.
  std::vector<std::shared_ptr<const Image>> fixed, moving;
  std::shared_ptr<const Mask> fixed_mask, moving_mask;
  Chain earlier;
};

struct SynResult {
  std::vector<double> values;            ///< At each iteration.
  std::vector<Vec3> warp, inverse_warp;  ///< In millimetres, at each voxel.
};

SynResult syn(const SynProblem& problem);

struct LinearStart {
  double value;
  /// The sums over all voxels x of the force times the moving image's physical gradient g: g x' and g.
  Affine descent;
};

/// The first metric of a linear stage, at the identity.
LinearStart linear_start(const SynProblem& problem);

}  // namespace voxwarp::reference
