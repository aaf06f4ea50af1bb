#pragma once

#include "run/context.h"

namespace voxwarp {

/// Runs each level in turn and records the stage. Returns the field to add to `initial`.
Link run_dense_stage(std::span<const ImagePair> pairs, const Chain& initial, const DenseOptions& options,
                     RunContext& context);

}  // namespace voxwarp
