// Greedy compositive descent on a dense field, at one level.
#pragma once

#include "preset/dense_pyramid.h"

namespace voxwarp::preset {

/// The smoothness that two people's anatomy needs, and that which suits one person's.
constexpr double kSupple = 1.2, kStiff = 3;

struct DenseRun {
  /// Compares self-similarity descriptors, which reach farther; else the squared local correlation.
  bool by_features = false;
  int iterations = 0;
  double smoothness = 0;  ///< The sigma of each step, in voxels.
};

Footprint dense_footprint(const Grid& grid, bool by_features);

/// Returns where `start` has got to. If a device fails, the run starts again.
Shifts run_dense(const DenseImages& images, const Shifts& start, const DenseRun& run, const std::string& name,
                 Dispatcher& dispatcher, LevelSummary& summary);

}  // namespace voxwarp::preset
