// What can be said of a warped image's values once the moving image is loaded.
#pragma once

#include "job/image_input.h"

namespace voxwarp::library {

/// That of an X-ray image whose type is left open. It is a sum, which can outgrow the type of its parts.
constexpr PixelType kSumType = PixelType::float32;

/// That of any other result whose type is left open: elastix's short if that holds the image exactly, and
/// otherwise the image's own. `voxels` are the image's channels and frames, or none if only its luminance is
/// loaded.
PixelType open_pixel_type(PixelType stored, const Frames& voxels);

/// For a type that was asked for: a warning if rounding will leave little of the image.
Warnings check_rounding(const WarpOptions& warp, PixelType stored, const Frames& voxels,
                        const params::KeyLines& keys);

}  // namespace voxwarp::library
