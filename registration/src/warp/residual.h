// Checks an inverse against the chain itself, for the summary.
#pragma once

#include "run/context.h"

namespace voxwarp {

/// Some thousands of a job's output voxels, and where the CPU's resampler sends them.
struct SpotCheck {
  SpotCheck(const WarpJob& job, Backend& cpu);

  std::vector<Point> voxels, mapped;
};

void report_point_residual(const Chain& chain, const std::vector<Point>& sources,
                           const std::vector<Point>& targets, RunContext& context);
void report_grid_residual(const WarpJob& job, RunContext& context);

}  // namespace voxwarp
