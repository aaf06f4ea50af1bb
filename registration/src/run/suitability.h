// Refuses settings and images that do not suit each other.
#pragma once

#include "level/level_shape.h"

namespace voxwarp {

/// Throws InputError.
void check_pairs(std::span<const PairGrids> pairs, const Chain& initial);
/// Refuses a constant image, if a metric will `read` it, and a mask that holds none of the image.
void check_side(const Image& image, const Mask* mask, bool read, const std::string& side);
/// These throw SettingError.
void check_landmarks(const StageOptions& stage);
void check_terms(const LevelShape& shape, std::span<const PairGrids> pairs, const Chain& initial,
                 const Link& active);

}  // namespace voxwarp
