#pragma once

#include "registration/engine.h"

namespace voxwarp {

/// Measures the `result` of a run from `initial`. `late` is LevelSummary::late of its last level, or null.
Evidence gather_evidence(const ImagePair& images, const Chain& initial, const Chain& result,
                         const Chain* late);

}  // namespace voxwarp
