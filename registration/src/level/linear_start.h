// Where a linear stage starts, and how its parameters are scaled.
#pragma once

#include "registration/engine.h"

namespace voxwarp {

/// `warn` hears of centres of gravity that are not what their user may expect.
LinearLink starting_link(const LinearOptions& options, const ImagePair& images, const Chain& initial,
                         Combination combination, const std::function<void(const std::string&)>& warn = {});

/// Throws SettingError if `Scales` has neither one value nor one for each parameter.
void check_scales(const LinearOptions& options, int dimension);

/// 1 / scale for each parameter.
std::vector<double> inverse_scales(const LinearOptions& options, const LinearLink& link, const Grid& fixed,
                                   const Chain& initial, Combination combination);

/// Where a link that follows `initial` is evaluated, for voxels of the fixed image.
std::vector<Point> link_inputs(const std::vector<ContinuousIndex>& voxels, const Grid& fixed,
                               const Chain& initial, Combination combination);

}  // namespace voxwarp
