// The dense stage of the deformable preset, which chooses its stiffness from the images.
#pragma once

#include "dense/images.h"
#include "registration/preset.h"

namespace voxwarp::preset {

/// Below this ValidationScores::detail, the finest structures of the two images are not the same ones.
constexpr double kSharedDetail = 0.06;

std::int64_t most_dense_voxels(int dimension, const PresetOptions& options);

std::vector<Operation> outline_dense_trials(const std::vector<Grid>& grids, const PresetOptions& options);

/// Returns a link that comes before the chain through which `finest` was made, unless none helps. Its field
/// reaches over all of `fixed`.
std::optional<Link> refine_densely(const DenseImages& finest, const std::vector<Grid>& grids,
                                   const Grid& fixed, const PresetOptions& options, RunContext& context);

}  // namespace voxwarp::preset
