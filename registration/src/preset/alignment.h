// The linear part of a preset.
#pragma once

#include "dense/images.h"
#include "preset/findings.h"

namespace voxwarp::preset {

/// Returns the rigid or affine link that follows `initial`. Without an initial chain, it searches for the
/// pose.
Link align_linearly(const PreparedPair& images, const Chain& initial, const PresetOptions& options,
                    PresetFindings& findings, RunContext& context);

}  // namespace voxwarp::preset
