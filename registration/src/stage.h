#pragma once

#include "dispatcher.h"

namespace voxwarp {

/// Optimises the link that comes after `initial`, from the coarsest level to the finest.
Link run_stage(const StageOptions& stage, int number, const ImagePair& images, const Chain& initial,
               Dispatcher& dispatcher);

}  // namespace voxwarp
