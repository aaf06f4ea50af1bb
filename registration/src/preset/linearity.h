// How near one image's intensities are to a straight line of the other's.
#pragma once

#include "core/transform.h"
#include "level/image_statistics.h"

namespace voxwarp::preset {

/// Shares of the moving image's variance.
struct Linearity {
  double straight = 0;  ///< What a straight line explains: the squared correlation.
  double curved = 0;    ///< What a curve explains of the rest.
};

/// On a sample of the fixed object.
Linearity linearity_of(const PreparedImage& fixed, const PreparedImage& moving, const Chain& chain);

}  // namespace voxwarp::preset
