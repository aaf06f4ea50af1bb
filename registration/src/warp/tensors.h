// Diffusion tensors as ANTs resamples them: as logarithms (Arsigny et al., 2006), and turned with their
// principal direction (Alexander et al., 2001).
#pragma once

#include "registration/engine.h"

namespace voxwarp {

/// Replaces one voxel's resampled channels, those of tensor_logarithms(), by the tensor that they stand for.
/// `change` takes directions from the moving image's components to the result's.
void restore_tensor(const Mat3& change, const std::vector<std::array<int, 2>>& layout, float* values);

}  // namespace voxwarp
