#pragma once

#include "verdict/survey.h"

namespace voxwarp {

/// Fills in the evidence's `agreement`, `outline_agreement`, `patches` and `width`.
void measure_agreement(const ImagePair& images, const PointMapper& fixed_to_moving, const Survey& survey,
                       Evidence& evidence);

}  // namespace voxwarp
