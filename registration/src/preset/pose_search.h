// The coarse global search that finds where a linear stage should start.
#pragma once

#include "preset/rasters.h"
#include "preset/scene.h"

namespace voxwarp::preset {

/// One of the two images.
struct Side {
  ImagePtr image;
  std::shared_ptr<const Mask> mask;
  Scene scene;

  double extent() const { return extent_of(scene.object, image->grid); }
};

/// A rotation and a shift, and with `scales` a uniform scaling, from fixed points to moving points.
Affine search_pose(const Side& fixed, const Side& moving, bool scales, Dispatcher& dispatcher);

}  // namespace voxwarp::preset
