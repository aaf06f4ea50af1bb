// Greedy compositive descent on a dense field, at one level.
#pragma once

#include "dense/images.h"

namespace voxwarp {

/// What a dense stage optimises. Each field leads from the stage's grids into one of the images, and holds
/// its edge. It may lie on the grid of any level, and null stands for no displacement.
struct DenseFields {
  FieldPtr to_moving;
  FieldPtr to_fixed;       ///< Null unless the stage is symmetric.
  bool symmetric = false;  ///< Both images are deformed, and meet halfway.
  /// The two sides of a symmetric stage find the force in turn, for half the work. Exchanging the images then
  /// gives the inverse only nearly.
  bool takes_turns = false;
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
