#pragma once

#include "core/backend.h"
#include "core/portable/rigidity.h"

namespace voxwarp {

portable::Rigidity rigidity_constants(const RigiditySpec& spec);

/// The largest voxel within an ellipsoid of these radii about each voxel, and at least 0.
std::shared_ptr<Image> dilated(const Image& image, const Index3& radius);

/// The same at the voxel nearest to each point of `lattice` alone; 0 for points off the image.
std::vector<float> dilated_at(const Grid& lattice, const Image& image, const Index3& radius);

}  // namespace voxwarp
