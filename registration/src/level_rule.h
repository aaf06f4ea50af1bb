#pragma once

#include "level_costs.h"

namespace voxwarp {

/// The step mu -= gain P g.
struct LevelRule {
  portable::DescentRule gain;
  std::vector<double> inverse_scales;  ///< P; empty for all ones.
};

/// Estimates what the options leave open. That moves the iterate.
LevelRule find_rule(const LevelJob& job, const LevelCosts& costs, Observer& observer);

}  // namespace voxwarp
