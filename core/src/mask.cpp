#include "core/mask.h"

#include <algorithm>
#include <bit>

#include "core/parallel.h"

namespace voxwarp {
namespace {

using Words = std::vector<std::uint32_t>;

/// Erodes each row by one voxel. `padding` marks the bits of a row's last word that lie past its end.
void erode_along_rows(Words& words, std::int64_t per_row, std::uint32_t padding) {
  for (auto row = words.begin(); row != words.end(); row += per_row) {
    row[per_row - 1] |= padding;
    std::uint32_t before = ~0U;
    for (std::int64_t w = 0; w < per_row; ++w) {
      const std::uint32_t here = row[w];
      const std::uint32_t after = w + 1 < per_row ? row[w + 1] : ~0U;
      row[w] = here & (here << 1 | before >> 31) & (here >> 1 | after << 31);
      before = here;
    }
    row[per_row - 1] &= ~padding;
  }
}

/// Erodes by one voxel along an axis of `length` voxels that lie `stride` words apart.
void erode_across_rows(Words& words, std::int64_t stride, std::int64_t length) {
  const std::int64_t pairs = stride * (length - 1);
  for (auto block = words.begin(); block != words.end(); block += stride * length) {
    for (std::int64_t w = 0; w < pairs; ++w) block[w] &= block[w + stride];
    for (std::int64_t w = pairs - 1; w >= 0; --w) block[w + stride] &= block[w];
  }
}

}  // namespace

Mask::Mask(const Image& image) : grid_(image.grid) {
  const std::int64_t width = grid_.size[0];
  const std::int64_t per_row = words_per_row(grid_);
  const std::int64_t rows = grid_.size[1] * grid_.size[2];
  words_.resize(rows * per_row);
  parallel_for(rows, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row) {
      for (std::int64_t w = 0; w < per_row; ++w) {
        const float* voxels = &image.voxels[row * width + 32 * w];
        const std::int64_t bits = std::min<std::int64_t>(32, width - 32 * w);
        std::uint32_t word = 0;
        for (int bit = 0; bit < bits; ++bit) word |= static_cast<std::uint32_t>(voxels[bit] != 0) << bit;
        words_[row * per_row + w] = word;
      }
    }
  });
  measure();
}

void Mask::measure() {
  const std::int64_t per_row = words_per_row(grid_);
  Index3 first = grid_.size;
  Index3 last{-1, -1, -1};
  count_ = 0;
  auto word = words_.begin();
  for (std::int64_t z = 0; z < grid_.size[2]; ++z) {
    for (std::int64_t y = 0; y < grid_.size[1]; ++y) {
      for (std::int64_t w = 0; w < per_row; ++w, ++word) {
        if (*word == 0) continue;
        count_ += std::popcount(*word);
        first = {std::min(first[0], 32 * w + std::countr_zero(*word)), std::min(first[1], y),
                 std::min(first[2], z)};
        last = {std::max(last[0], 32 * w + 31 - std::countl_zero(*word)), std::max(last[1], y), z};
      }
    }
  }
  bounds_ = count_ == 0
                ? Box{}
                : Box{first, {last[0] - first[0] + 1, last[1] - first[1] + 1, last[2] - first[2] + 1}};
}

Mask Mask::eroded(const Index3& radius) const {
  Mask result = *this;
  const auto& size = grid_.size;
  const std::int64_t per_row = words_per_row(grid_);
  const std::uint32_t padding = size[0] % 32 == 0 ? 0 : ~0U << (size[0] % 32);
  for (int axis = 0; axis < 3; ++axis) {
    for (std::int64_t pass = 0; pass < std::min(radius[axis], size[axis] - 1); ++pass) {
      if (axis == 0) {
        erode_along_rows(result.words_, per_row, padding);
      } else {
        erode_across_rows(result.words_, axis == 1 ? per_row : per_row * size[1], size[axis]);
      }
    }
  }
  result.measure();
  return result;
}

}  // namespace voxwarp
