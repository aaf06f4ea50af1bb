// Refuses settings and images that do not suit each other, from headers alone.
#pragma once

#include "level/level_shape.h"

namespace voxwarp {

/// Throws InputError.
void check_pairs(std::span<const PairGrids> pairs, const Chain& initial);
/// These throw SettingError.
void check_landmarks(const StageOptions& stage);
void check_terms(const LevelShape& shape, std::span<const PairGrids> pairs, const Chain& initial,
                 const Link& active);

}  // namespace voxwarp
