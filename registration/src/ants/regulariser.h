// How SyN smooths an update, or the field after it: by a Gaussian, or by fitting a B-spline.
#pragma once

#include "ants/comparison.h"

namespace voxwarp::ants {

enum class Smoothed { update, total };

class Regulariser {
 public:
  virtual ~Regulariser() = default;
  /// Also sets the outermost voxels to zero, and returns the length of the longest vector. If there are
  /// `values`, their second channel says which voxels a B-spline is fitted to.
  virtual double smooth(Layers& field, const Layers* values) = 0;
};

/// Null if the stage asks for no smoothing.
std::unique_ptr<Regulariser> make_regulariser(Workspace& space, Smoothed what);
Buffers regulariser_buffers(const LevelSizes& sizes, Smoothed what);

/// Makes `field` into `own` times itself plus `factor` times `other`, and zero on the outermost voxels.
/// Returns the length of its longest vector.
double blend_field(Workspace& space, Layers& field, double own = 1, const Layers* other = nullptr,
                   double factor = 0);

}  // namespace voxwarp::ants
