// A pair of images is a job with no time axis. These types let the code that writes and warps treat both
// alike.
#pragma once

#include "contents.h"
#include "core/series.h"

namespace voxwarp::library {

/// Where an image's voxels lie, as its file states it and as a job sees it.
struct FrameLayout {
  /// Of an image to which one transform applies. A 4D image has several frames even so.
  static FrameLayout of_image(const io::ImageHeader& header, bool use_direction_cosines);
  /// Of a series, whose last axis is time. Throws InputError if it is 2D, or mixes time with space.
  static FrameLayout of_series(const io::ImageHeader& header, bool use_direction_cosines,
                               const std::string& name);

  /// A frame's grid, with its direction whether or not that is heeded. The planes of a tilted stack have no
  /// direction in two dimensions.
  Grid stated_frame() const {
    return !is_series ? stated.stated : stated.is_upright() ? stated.frame() : frame;
  }
  /// Takes other voxels of the lattice of `frame`, each of which lies where the file would have put it.
  void use_part(const Grid& part);

  SeriesGrid stated;
  Grid frame;  ///< Without its direction, unless `directed`.
  TimeAxis time;
  bool directed = true;
  bool is_series = false;
  io::SpaceInfo space;
};

/// A pair's chain, as stacks that are the same at every moment.
StackChain stacks_of(Chain chain);

}  // namespace voxwarp::library
