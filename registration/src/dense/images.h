// Pairs of images on one grid of cubic voxels, at several sizes, as a dense stage reads them.
#pragma once

#include "level/image_statistics.h"
#include "warp/rasters.h"

namespace voxwarp {

struct PreparedPair {
  PreparedImage fixed, moving;
};

struct DenseImages {
  ImagePtr fixed, moving;  ///< Each spans about 1.
  ImagePtr weight;         ///< From 0 to 1: inside both masks, and clear of both images' faces.

  const Grid& grid() const { return fixed->grid; }
};

/// The grid of each level, finest first. The finest covers `object` and a margin, at about the image's own
/// number of voxels or, if that is less, at `most_voxels`. Each further one has twice the spacing. By default
/// there are as many as leave about 16 voxels across.
std::vector<Grid> dense_grids(const Grid& fixed, const Box& object, std::int64_t most_voxels,
                              std::optional<int> count = std::nullopt);

/// An image with no detail finer than `spacing`, which dense_images() will be given many times. It keeps what
/// those calls share.
PreparedImage coarsened(PreparedImage side, double spacing, RunContext& context);

/// The finest level, where the moving image is seen through `chain`, and the fixed one through `to_fixed`.
DenseImages dense_images(const PreparedImage& fixed, const PreparedImage& moving, const Chain& chain,
                         const Grid& grid, RunContext& context, const Chain& to_fixed = {});
/// The images on each of the grids, the first of which is that of `finest`. Its weight may be null.
std::vector<DenseImages> dense_pyramid(const DenseImages& finest, std::span<const Grid> grids,
                                       RunContext& context);

}  // namespace voxwarp
