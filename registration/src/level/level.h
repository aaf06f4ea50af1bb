#pragma once

#include "level/level_shape.h"

namespace voxwarp {

/// The optimisation of one link at one level.
struct LevelJob {
  LevelId id;
  std::string name;
  const LevelShape& shape;
  std::span<const PairGrids> grids;  ///< Of each pair.
  std::vector<ImagePair> images;     ///< Of each view that is used: the originals, with this level's masks.
  const Chain& initial;
  const Link& start;
  std::span<const double> inverse_scales;  ///< Empty for all ones.
  std::uint32_t key;
  bool is_last = false;  ///< Of its stage.
};

/// Returns the link that it reaches.
Link optimise_level(const LevelJob& job, RunContext& context, LevelSummary& summary);

}  // namespace voxwarp
