#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/image.h"

namespace voxwarp {

/// One bit a voxel, on a grid of its own. Each row starts a new 32-bit word.
class Mask {
 public:
  /// Holds the voxels of `image` that are not zero.
  explicit Mask(const Image& image);

  const Grid& grid() const { return grid_; }
  /// The smallest box around the voxels inside; empty if there are none.
  const Box& bounds() const { return bounds_; }
  std::int64_t count() const { return count_; }
  std::span<const std::uint32_t> words() const { return words_; }
  static std::int64_t words_per_row(const Grid& grid) { return divide_up(grid.size[0], 32); }

  bool at(std::int64_t x, std::int64_t y, std::int64_t z) const {
    return ((words_[(z * grid_.size[1] + y) * words_per_row(grid_) + x / 32] >> (x % 32)) & 1U) != 0;
  }

  /// Erodes by a box of the given half-widths. The border of the grid does not erode.
  Mask eroded(const Index3& radius) const;

 private:
  void measure();

  Grid grid_;
  std::vector<std::uint32_t> words_;
  Box bounds_;
  std::int64_t count_ = 0;
};

}  // namespace voxwarp
