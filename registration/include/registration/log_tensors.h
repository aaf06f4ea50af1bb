#pragma once

#include "registration/engine.h"

namespace voxwarp {

/// The channels that a logarithmic WarpJob resamples: those of each tensor's logarithm, and one more that is
/// 1 where it has one. Where it has none, as in a background of zeros, all are 0 and the voxel takes no part.
std::vector<ImagePtr> tensor_logarithms(std::span<const ImagePtr> channels,
                                        const std::vector<std::array<int, 2>>& layout);

}  // namespace voxwarp
