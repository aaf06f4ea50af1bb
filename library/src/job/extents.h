// Signs that a header gives an image another size in millimetres than its user has in mind.
#pragma once

#include "job/image_input.h"

namespace voxwarp::library {

/// Whether `grid` looks like the field of view of `fitted`, at another scale. A crop, or another scan of the
/// same space, does not.
bool is_rescaled(const Grid& grid, const Grid& fitted);

/// A warning if an image to warp is a rescaled view of the one that the transform was fitted to.
Warnings compare_extents(const std::string& name, const Grid& grid, const Grid& fitted);

/// A warning if two pictures differ in spacing only by resolution tags, which often say how to print them.
Warnings compare_resolutions(const ImageInput& fixed, const io::ImageHeader& fixed_header,
                             const WarpSource& moving);

}  // namespace voxwarp::library
