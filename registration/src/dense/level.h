// Greedy compositive descent on a dense field, at one level.
#pragma once

#include "dense/displacement.h"
#include "dense/images.h"

namespace voxwarp {

/// What a dense stage optimises. Each field leads from the level's grid into one of the images.
struct DenseFields {
  Displacement to_moving;
  Displacement to_fixed;  ///< Empty unless the stage is symmetric.
};

/// `held_bytes` is the host memory that stays in use meanwhile.
Operation outline_dense_level(const std::string& name, const Grid& grid, const DenseLevel& level,
                              bool symmetric, std::int64_t held_bytes);

/// Returns where `start` has got to. `pairs` are those that the channels name, on the level's grid. If a
/// device fails, the level starts again.
DenseFields run_dense_level(std::span<const DenseImages> pairs, const DenseFields& start,
                            const DenseLevel& level, const std::string& name, RunContext& context,
                            LevelSummary& summary);

}  // namespace voxwarp
