#pragma once

#include <optional>

#include "core/image.h"

namespace voxwarp {

/// What would lie beyond the image: air in a CT, glass on a slide. It is the commonest value along the edges
/// of the image's box. A mask, which has at most two values, has 0 around it however much of the box it
/// fills.
float background_of(const Image& image);

/// Scanners and resamplers mark what they did not measure with a negative value far below all others. Returns
/// what to raise it to, if the image has such padding.
std::optional<float> level_for_padding(const Image& image);

}  // namespace voxwarp
