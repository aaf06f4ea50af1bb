// What the ways of filtering share.
#pragma once

#include "kernels.h"

namespace voxwarp::cpu {

using RowPointers = std::vector<const float*>;

inline std::int64_t reach_of(const AxisFilter& filter, std::int64_t outputs) {
  return (outputs - 1) * filter.stride + std::ssize(filter.taps);
}

/// Up to this many taps, a plain sum is quicker.
inline bool recurses(const AxisFilter& filter) { return filter.sigma > 0 && filter.taps.size() > 20; }

}  // namespace voxwarp::cpu
