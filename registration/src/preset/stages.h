// The stages of a preset that a parameter file could also describe.
#pragma once

#include "registration/preset.h"

namespace voxwarp::preset {

/// `extent` is the physical size of what is to be aligned.
StageOptions linear_stage(LinearKind kind, bool is_last, const PairGrids& grids, double extent, bool best);
/// A stiff one has half as many cells along each axis, and pays ten times as much for bending.
StageOptions spline_stage(const PairGrids& grids, double extent, bool stiff, bool best);
/// One level to follow a spline_stage(), with smaller cells; nothing if they would be under four voxels.
std::optional<StageOptions> finer_spline_stage(StageOptions stage, const Grid& fixed);
/// One of those, with correlation in place of mutual information.
StageOptions by_correlation(StageOptions stage);

/// The link that does what `map` does. For `euler`, that must be a rigid motion.
LinearLink link_for(const Affine& map, LinearKind kind, int dimension, const Point& centre);

}  // namespace voxwarp::preset
