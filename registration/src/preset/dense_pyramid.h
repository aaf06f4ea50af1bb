// The two images on one grid of cubic voxels, at several sizes, as the dense stage reads them.
#pragma once

#include "preset/pose_search.h"

namespace voxwarp::preset {

struct DenseImages {
  ImagePtr fixed, moving;  ///< Each spans about 1.
  ImagePtr weight;         ///< From 0 to 1: inside both masks, and clear of both images' faces.

  const Grid& grid() const { return fixed->grid; }
};

/// The grid of each level, finest first. The finest covers `object` and a margin, at about the image's own
/// number of voxels or, if that is less, at `most_voxels`. Each further one has twice the spacing.
std::vector<Grid> dense_grids(const Grid& fixed, const Box& object, std::int64_t most_voxels);

/// The finest level, where the moving image is seen through `chain`.
DenseImages dense_images(const Side& fixed, const Side& moving, const Chain& chain, const Grid& grid,
                         Dispatcher& dispatcher);
/// The next coarser level.
DenseImages halved(const DenseImages& images, const Grid& coarser, Dispatcher& dispatcher);

/// A displacement in voxels of its own grid: an image for each axis.
using Shifts = std::vector<Image>;

Shifts no_shifts(const Grid& grid);
/// The same displacement on the next finer level.
Shifts refined(const Shifts& shifts, const Grid& finer);

}  // namespace voxwarp::preset
