#pragma once

#include "level/level_costs.h"

namespace voxwarp {

/// The step mu -= gain P g.
struct LevelRule {
  portable::DescentRule gain;
  std::vector<double> inverse_scales;  ///< P; empty for all ones.
};

/// Estimates what the options leave open. That moves the iterate.
LevelRule find_rule(const LevelJob& job, const LevelCosts& costs, EngineObserver& observer);

/// Probes draw their sets from here on, out of the iterations' way.
constexpr std::uint32_t kFirstProbeDraw = 0x80000000U;
/// A random region that misses the mask says nothing of the images, so it is worth many more tries.
constexpr int kRandomRegionAttempts = 100;

/// About `count` voxels of a grid, within its mask unless that leaves none.
std::vector<ContinuousIndex> spread_voxels(const Grid& grid, const Mask* mask, std::int64_t count);

}  // namespace voxwarp
