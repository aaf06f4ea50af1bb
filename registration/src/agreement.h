#pragma once

#include "survey.h"

namespace voxwarp {

/// Fills in the evidence's agreements and its count of patches.
void measure_agreement(const ImagePair& images, const PointMapper& fixed_to_moving, const Survey& survey,
                       Evidence& evidence);

}  // namespace voxwarp
