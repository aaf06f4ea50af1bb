#pragma once

#include "core/portable/ray.h"

namespace voxwarp::cpu {

/// The rays of a tile cross the volume together, a few planes at a time, and so share what is in the cache.
constexpr int kRayTileWidth = 32;
constexpr int kRayTileHeight = 16;

/// One pass of all rays through one slab. Voxels start at the slab's first plane.
struct RayJob {
  portable::Rays rays;
  portable::Slab slab;
  const float* voxels;
  float* sums;               ///< For each pixel. A cast adds to them,
  portable::float4* slopes;  ///< and to these, unless they are null.
  // For the volume's gradient.
  const float* by_pixel = nullptr;
  float* by_voxel = nullptr;
};

}  // namespace voxwarp::cpu
