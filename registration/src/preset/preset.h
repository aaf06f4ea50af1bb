#pragma once

#include "registration/preset.h"
#include "run/context.h"

namespace voxwarp::preset {

/// The chain is `initial`, one linear link and, if deformable, a field that is added to them.
PresetResult run_preset(std::span<const ImagePair> pairs, const Guidance& guidance, const Chain& initial,
                        const PresetOptions& options, RunContext& context);

/// The same form of `found`, for the verdict to judge as a preset's own.
Chain adopt_chain(const ImagePair& pair, const Chain& found, const PresetOptions& options,
                  RunContext& context);

}  // namespace voxwarp::preset
