#pragma once

#include "series/frames.h"

namespace voxwarp {

/// The optimisation of one stack at one level.
struct SeriesLevelJob {
  LevelId id;
  std::string name;
  const SeriesLevelShape& shape;
  std::shared_ptr<const Image> stacked;
  SeriesMetricSpec spec;                   ///< It lacks its frames, and `active` is the start.
  std::span<const double> inverse_scales;  ///< Of one knot; empty for all ones.
  std::uint32_t key;
  bool measures_gain;
};

struct SeriesLevelResult {
  Stack stack;
  /// If measured: the share of the cost's excess over a perfect match that the stack takes off, beside none.
  double gain = 0;
};

SeriesLevelResult optimise_series_level(const SeriesLevelJob& job, RunContext& context,
                                        LevelSummary& summary);

}  // namespace voxwarp
