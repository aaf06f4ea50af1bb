// The control points of a B-spline stage.
#pragma once

#include "registration/options.h"

namespace voxwarp {

/// The fixed image's grid, stretched over where the earlier links send it if the B-spline comes after them.
Grid lattice_domain(const Grid& fixed, const Chain& initial, Combination combination);

/// A link with no parameters yet. Its size depends on `fixed` alone. Throws SettingError if that is absurd.
SplineLink spline_shape(const SplineOptions& options, const Vec3& factor, const Grid& fixed,
                        const Grid& domain);

/// The parameters with which `finer` starts: zero, or about the same displacement as `coarser`.
std::vector<double> starting_points(const SplineLink& finer, const SplineLink* coarser);

/// 1 / scale for each parameter under PassiveEdgeWidth, or nothing if the width is 0.
std::vector<double> passive_edge_scales(const Grid& lattice, int width);

/// Throws SettingError unless a control point is left inside the passive edge.
void check_passive_edge(const Grid& lattice, int width);

}  // namespace voxwarp
