// A level of SyN: greedy descent on two fields that meet halfway, each with its inverse (Avants et al.,
// 2008).
#pragma once

#include "ants/comparison.h"

namespace voxwarp::ants {

/// From the fixed and from the moving image to the middle, and back. They lie on a level's padded grid, and
/// count in its voxels.
struct HalfwayFields {
  std::array<PlanarField, 2> inward, outward;
};

/// What a level leaves: its fields or, if it is the last, the whole warp and its inverse.
struct SynOutcome {
  std::optional<HalfwayFields> fields;
  FieldPtr warp, inverse_warp;
};

Footprint syn_footprint(const LevelSizes& sizes);

/// `start` is null at the first level.
SynOutcome optimise_syn(Workspace& space, const HalfwayFields* start, LevelProgress& progress);

}  // namespace voxwarp::ants
