#pragma once

#include "run/dispatcher.h"

namespace voxwarp {

/// Optimises the link that comes after `initial`, from the coarsest level to the finest.
Link run_stage(const StageOptions& stage, int number, std::span<const ImagePair> pairs, const Chain& initial,
               Dispatcher& dispatcher);

}  // namespace voxwarp
