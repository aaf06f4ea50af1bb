#pragma once

#include "run/context.h"

namespace voxwarp {

/// How one level is made.
struct PyramidLevel {
  bool from_finer = false;  ///< From the next level, instead of the original.
  Filter filter;
  Index3 factor;  ///< The schedule's, as elastix corrects it.
};

/// The levels of one image, coarsest first, as elastix defines them.
class Pyramid {
 public:
  Pyramid(const PyramidOptions& options, const Grid& original);

  const PyramidOptions& options() const { return options_; }
  const PyramidLevel& operator[](int level) const { return levels_[level]; }

  /// Makes a level, which must be finer than the one before. Finer levels made on the way wait in the cache.
  VolumePtr make(int level, const std::shared_ptr<const Image>& original, const Executor& executor) const;

  /// What a level takes besides itself: in `kept` the original and the finer levels, and the filters'
  /// scratch.
  void allow_for(int level, Buffers& kept, Buffers& scratch, Footprint& footprint) const;
  /// Whether the level is the original itself.
  bool is_original(int level) const;
  /// The voxels that filters read for a level, if coarser levels were made first.
  std::int64_t voxels_read(int level) const;

 private:
  const Grid& input_of(int level) const;

  PyramidOptions options_;
  Grid original_;
  std::vector<PyramidLevel> levels_;
};

}  // namespace voxwarp
