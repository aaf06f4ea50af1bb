#pragma once

#include "registration/preset.h"
#include "run/context.h"

namespace voxwarp::preset {

/// Returns `initial`, one linear link and, if deformable, a field that is added to them.
Chain run_preset(const ImagePair& pair, const Chain& initial, const PresetOptions& options,
                 RunContext& context);

}  // namespace voxwarp::preset
