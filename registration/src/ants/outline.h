#pragma once

#include "ants/comparison.h"

namespace voxwarp::ants {

LevelSizes level_sizes(const AntsStage& stage, int number, std::span<const PairGrids> pairs, bool has_detour);
Footprint level_footprint(const LevelSizes& sizes);

/// The identity. It turns about the centre of the latest link in `earlier` that has one.
LinearLink starting_link(AntsModel model, int dimension, const Chain& earlier);

}  // namespace voxwarp::ants
