// A level of a linear stage: conjugate gradients, with a golden-section search along each direction.
#pragma once

#include "ants/comparison.h"

namespace voxwarp::ants {

Footprint linear_footprint(const LevelSizes& sizes);

/// Returns the link that followed the lowest value.
LinearLink optimise_linear(Workspace& space, const LinearLink& start, LevelProgress& progress);

}  // namespace voxwarp::ants
