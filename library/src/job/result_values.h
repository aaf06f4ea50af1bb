// What can be said of a warped image's values once the moving image is loaded.
#pragma once

#include "job/image_input.h"

namespace voxwarp::library {

/// Chooses the pixel type that `settings` leave open: elastix's short if that holds the image exactly, and
/// otherwise the image's own. `voxels` are the image's channels and frames, or none if only its luminance is
/// loaded. For a type that was asked for, it gives a warning if rounding will leave little of the image.
Warnings settle_pixel_type(params::ResultSettings& settings, PixelType stored, const Frames& voxels,
                           const params::KeyLines& keys);

}  // namespace voxwarp::library
