// The unknown of a dense stage.
#pragma once

#include "core/image.h"
#include "core/transform.h"

namespace voxwarp {

/// A displacement field in voxels of its own grid: an image for each axis.
using Displacement = std::vector<Image>;

Displacement zero_displacement(const Grid& grid);
/// The same displacement on the next finer level.
Displacement refined(const Displacement& coarser, const Grid& finer);
/// An image on the same grid, read where the displacement sends each voxel.
Image displaced(const Image& image, const Displacement& displacement);
/// In millimetres, on a grid that reaches over all of `fixed`. Beyond its own voxels, it holds the edge.
FieldPtr field_over(const Displacement& displacement, const Grid& fixed);

}  // namespace voxwarp
