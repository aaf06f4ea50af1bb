#include "job/frame_layout.h"

namespace voxwarp::library {

FrameLayout FrameLayout::of_image(const io::ImageHeader& header, bool use_direction_cosines) {
  return {{header.grid, header.time},
          as_seen(header.grid, use_direction_cosines),
          header.time.value_or(TimeAxis{}),
          use_direction_cosines,
          false,
          header.space};
}

FrameLayout FrameLayout::of_series(const io::ImageHeader& header, bool use_direction_cosines,
                                   const std::string& name) {
  if (header.grid.dimension != 3)
    throw InputError(name + ": is a 2D image; a series is 3D or 4D, with time as its last axis");
  const SeriesGrid seen{as_seen(header.grid, use_direction_cosines), header.time};
  if (!seen.is_upright()) {
    throw InputError(name +
                     ": its direction matrix tilts or reverses the last axis, which is time; set "
                     "(UseDirectionCosines \"false\") to ignore that");
  }
  return {{header.grid, header.time}, seen.frame(), seen.time(), use_direction_cosines, true, header.space};
}

void FrameLayout::use_part(const Grid& part) {
  Grid& whole = stated.stated;
  whole.origin = whole.to_point(frame.to_index(part.origin));
  std::copy_n(part.size.begin(), part.dimension, whole.size.begin());
  frame = part;
}

StackChain stacks_of(Chain chain) {
  StackChain stacks(chain.size());
  for (std::size_t link = 0; link < chain.size(); ++link)
    stacks[link].knots.push_back(std::move(chain[link]));
  return stacks;
}

}  // namespace voxwarp::library
