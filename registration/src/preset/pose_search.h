// The coarse global search that finds where a linear stage should start.
#pragma once

#include "level/image_statistics.h"
#include "warp/rasters.h"

namespace voxwarp::preset {

/// A rotation and a shift, and with `scales` a uniform scaling, from fixed points to moving points.
Affine search_pose(const PreparedImage& fixed, const PreparedImage& moving, bool scales, RunContext& context);

}  // namespace voxwarp::preset
