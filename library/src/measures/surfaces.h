#pragma once

#include "contents.h"

namespace voxwarp::library {

/// For each rank of two label images on one grid, if it `is_scored` and has a surface in both. A surface is
/// the voxels that share a face with another label's, so the faces of the image are none.
std::vector<std::optional<SurfaceDistances>> surface_distances(const Image& one, const Image& other,
                                                               const std::vector<bool>& is_scored);

}  // namespace voxwarp::library
