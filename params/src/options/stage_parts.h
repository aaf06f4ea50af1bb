// The parts of StageOptions, each read by the source file of its name.
#pragma once

#include "options/components.h"
#include "options/lookup.h"
#include "registration/options.h"

namespace voxwarp::params {

/// Sets the transform of a stage whose levels exist, and what those say about a B-spline's lattice.
void read_transform_options(const Lookup& lookup, StageOptions& stage);
/// `side` is one of the two pyramid roles.
std::vector<PyramidOptions> read_pyramid_options(const Lookup& lookup, Role side, int levels);
/// Sets the terms of the look-up's level, their weighting, and the share of samples that they require.
void read_term_options(const Lookup& lookup, LevelOptions& level);
DescentOptions read_descent_options(const Lookup& lookup);
/// `role` is one of the two interpolators.
RayOptions read_ray_options(const Lookup& component, Role role);
/// Turns term `number` into a comparison of X-ray images, if the interpolators cast rays.
void read_projection(const Lookup& lookup, const std::vector<Meaning>& metrics,
                     const std::vector<Meaning>& interpolators, int number, TermOptions& term);

}  // namespace voxwarp::params
