// The deformable part of a preset. Each of its steps stays only if the validation scores say that it helped.
#pragma once

#include "dense/images.h"
#include "registration/preset.h"

namespace voxwarp::preset {

/// The operations of the dense steps, for images that fill their grids.
std::vector<Operation> outline_deformation(const Grid& fixed, const PresetOptions& options);

/// Returns `linear` with fields before it and B-splines after it, or nothing if no deformation can be told
/// from noise. `significance` is that of the edges under `linear`.
std::optional<Chain> deform(const PreparedPair& images, const Chain& linear, const PresetOptions& options,
                            double significance, RunContext& context);

}  // namespace voxwarp::preset
