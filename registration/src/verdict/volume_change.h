// How a transform changes volumes, and where it folds.
#pragma once

#include "verdict/survey.h"

namespace voxwarp {

/// Fills in the evidence's `least_jacobian`, `greatest_jacobian`, `folded` and `crushed`. It looks at every
/// voxel, unless a sample shows that a smooth transform is far from folding.
void measure_jacobians(const ImagePair& images, const Chain& result, const Survey& survey, Evidence& evidence,
                       EngineObserver& observer);

}  // namespace voxwarp
