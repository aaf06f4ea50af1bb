// Slide scanners and Bio-Formats compress tiles with JPEG 2000, which libtiff does not decode.
#pragma once

#include "formats/tiff/tiff_module.h"

namespace voxwarp::io {

/// Fills as much of a block of this shape as `packed` has pixels for. With `ycbcr`, its three channels are
/// converted to RGB. Returns false if the data are damaged, or do not suit the shape.
bool decode_jpeg2000_block(std::span<const std::byte> packed, const TiffShape& shape, bool ycbcr,
                           std::byte* block);

}  // namespace voxwarp::io
