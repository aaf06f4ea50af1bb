// The deformable part of a preset. Each of its steps stays only if the validation scores say that it helped.
#pragma once

#include "preset/inputs.h"
#include "registration/preset.h"

namespace voxwarp::preset {

/// The operations of the dense steps, for images that fill their grids.
std::vector<Operation> outline_deformation(const PairGrids& grids, const PresetOptions& options,
                                           std::size_t pairs, bool has_labels);

/// Returns `linear` with fields before it and B-splines after it, or nothing if no deformation can be told
/// from noise and no guidance asks for one. `significance` is that of the edges under `linear`.
std::optional<Route> deform(const PresetInputs& inputs, const Chain& linear, const PresetOptions& options,
                            double significance, RunContext& context);

}  // namespace voxwarp::preset
