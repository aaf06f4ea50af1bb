#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include "core/geometry.h"
#include "core/host_array.h"

namespace voxwarp {

/// A scalar image in host memory. Every pixel type becomes float on loading, and every voxel is finite.
struct Image {
  explicit Image(Grid where) : grid(std::move(where)), voxels(grid.count()) {}

  /// Over the caller's voxels. Kernels read past the end of rows shorter than kShortestBorrowedRow.
  Image(Grid where, const float* borrowed)
      : grid(std::move(where)), voxels(const_cast<float*>(borrowed), grid.count()) {}
  static constexpr std::int64_t kShortestBorrowedRow = 8;

  float& at(std::int64_t x, std::int64_t y, std::int64_t z) {
    return voxels[(z * grid.size[1] + y) * grid.size[0] + x];
  }
  float at(std::int64_t x, std::int64_t y, std::int64_t z) const {
    return voxels[(z * grid.size[1] + y) * grid.size[0] + x];
  }

  Grid grid;
  HostArray<float> voxels;
};

using ImagePtr = std::shared_ptr<const Image>;

/// Takes an image piece by piece, in storage order with channels side by side, so that the whole of it
/// need not fit in memory. Each piece is a whole number of rows.
class VoxelSink {
 public:
  virtual ~VoxelSink() = default;
  virtual void append(std::span<const std::byte> rows) = 0;
  /// Where the whole image belongs, if it can be written there instead of appended.
  virtual std::byte* memory() { return nullptr; }
  /// The Image or Field that keeps the floats as they come, if there is one. A device may then keep a copy.
  virtual std::shared_ptr<const void> keeper() { return nullptr; }
};

}  // namespace voxwarp
