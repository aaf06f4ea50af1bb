// Takes out of an image what would mislead a registration.
#pragma once

#include "level/image_statistics.h"

namespace voxwarp {

/// Outside a field of view, the image is continued smoothly and, unless there is a mask already, masked out.
/// Padding is raised to the background, and wild voxels are clipped.
PreparedImage prepared(std::shared_ptr<const Image> image, std::shared_ptr<const Mask> mask);

/// The mask or, where a small object lies on a wide, empty canvas, a box around the object.
std::shared_ptr<const Mask> sampling_mask(const PreparedImage& image);

}  // namespace voxwarp
