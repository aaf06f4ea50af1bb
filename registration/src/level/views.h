// Which images and pyramids each term of a stage reads.
#pragma once

#include "level/pyramid.h"

namespace voxwarp {

/// A pair of images under a pair of pyramids.
struct View {
  int pair;
  Pyramid fixed, moving;
};

/// Terms that read the same share a view.
struct Views {
  Views(const StageOptions& stage, std::span<const PairGrids> pairs);

  std::vector<View> all;
  std::vector<int> of_term;
};

/// Erodes by `reach` times the pyramid's factor, plus one, so that what is left saw no blur from outside.
std::shared_ptr<const Mask> level_mask(const std::shared_ptr<const Mask>& mask, bool erode,
                                       const Index3& factor, std::int64_t reach, const std::string& name,
                                       RunContext& context);

/// A view's images, with the masks of one level: eroded and, for MultiInputRandomCoordinate, intersected.
ImagePair level_images(const Views& views, int view, const LevelOptions& options, int level,
                       std::span<const ImagePair> pairs, const std::string& name, RunContext& context);

}  // namespace voxwarp
