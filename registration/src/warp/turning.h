#pragma once

#include "registration/engine.h"

namespace voxwarp {

/// Turns the vectors or tensors of a warped image as the transform turns the tissue at each voxel. That is
/// the rotation in the polar decomposition of the Jacobian, known for tensors as finite strain.
class Turner {
 public:
  Turner(const WarpJob& job, Backend& cpu);

  /// `values` has the channels of each voxel of `slab` side by side.
  void turn(const Box& slab, float* values) const;

 private:
  /// From the moving image's components to the result's.
  Mat3 change_under(const float* jacobian) const;
  void turn_voxel(const Mat3& change, float* values) const;

  const DirectedValues& directed_;
  int dimension_;
  Mat3 from_lps_;
  std::unique_ptr<Resampler> jacobians_;
};

}  // namespace voxwarp
