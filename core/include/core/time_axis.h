#pragma once

#include <cstdint>

namespace voxwarp {

/// Evenly spaced time points: the frames of a series, or the knots of a stack.
struct TimeAxis {
  std::int64_t count = 1;
  double origin = 0;
  double spacing = 1;

  double at(std::int64_t index) const { return origin + static_cast<double>(index) * spacing; }
};

}  // namespace voxwarp
