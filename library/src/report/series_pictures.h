#pragma once

#include "core/series.h"
#include "report/planes.h"

namespace voxwarp::library {

/// Draws the frame that fits worst beside its neighbour, and cuts through all frames. `common` is the grid of
/// the aligned frames.
Pictures draw_series(const Frames& frames, const Grid& common, const StackChain& stacks,
                     const std::vector<MotionRow>& motion);

}  // namespace voxwarp::library
