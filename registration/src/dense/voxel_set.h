#pragma once

#include <algorithm>
#include <bit>
#include <optional>
#include <vector>

#include "core/geometry.h"
#include "core/parallel.h"

namespace voxwarp {

/// A set of the voxels of a grid, as a bit for each, in whole words a row.
class VoxelSet {
 public:
  explicit VoxelSet(const Index3& size)
      : size_(size),
        row_words_(divide_up(size[0], kBits)),
        words_(row_words_ * size[1] * size[2]),
        spare_(words_.size()) {}

  std::int64_t words() const { return std::ssize(words_); }
  std::int64_t count() const {
    std::int64_t voxels = 0;
    for (const Word word : words_) voxels += word != 0 ? std::popcount(word) : 0;
    return voxels;
  }

  void fill() {
    for_each_row([&](std::int64_t first, const Index3& /*row*/) {
      std::fill_n(&words_[first], row_words_, ~Word{0});
      words_[first + row_words_ - 1] = last_word();
    });
  }

  void add(const VoxelSet& other) {
    std::ranges::transform(words_, other.words_, words_.begin(), std::bit_or());
  }

  /// Adds the neighbours of its voxels.
  void grow() {
    const std::array<std::int64_t, 3> strides{1, row_words_, row_words_ * size_[1]};
    for_each_row([&](std::int64_t first, const Index3& row) {
      const Word* own = &words_[first];
      const auto beside = [&](int axis, int by) {
        return own + (row[axis] + by >= 0 && row[axis] + by < size_[axis] ? by * strides[axis] : 0);
      };
      const std::array rows{beside(1, -1), beside(1, 1), beside(2, -1), beside(2, 1)};
      for (std::int64_t i = 0; i < row_words_; ++i) {
        spare_[first + i] = own[i] | own[i] << 1U | own[i] >> 1U | (i > 0 ? own[i - 1] >> (kBits - 1) : 0) |
                            (i + 1 < row_words_ ? own[i + 1] << (kBits - 1) : 0) | rows[0][i] | rows[1][i] |
                            rows[2][i] | rows[3][i];
      }
      spare_[first + row_words_ - 1] &= last_word();
    });
    words_.swap(spare_);
  }

  /// Calls `keeps(voxel)` on several threads, and removes the voxels for which it is false. With a `colour`,
  /// it looks only at those of one colour of a chequerboard, of which no two are neighbours.
  template <class Keeps>
  void filter(std::optional<int> colour, Keeps keeps) {
    constexpr Word kEven = 0x5555555555555555;
    for_each_row([&](std::int64_t first, const Index3& row) {
      const Word wanted = !colour ? ~Word{0} : (row[1] + row[2] + *colour) % 2 == 0 ? kEven : ~kEven;
      for (std::int64_t i = 0; i < row_words_; ++i) {
        for (Word left = words_[first + i] & wanted; left != 0; left &= left - 1) {
          const int bit = std::countr_zero(left);
          if (!keeps(Index3{i * kBits + bit, row[1], row[2]})) words_[first + i] &= ~(Word{1} << bit);
        }
      }
    });
  }

  std::vector<std::int64_t> offsets() const {
    std::vector<std::int64_t> found;
    for (std::int64_t i = 0; i < words(); ++i) {
      for (Word left = words_[i]; left != 0; left &= left - 1)
        found.push_back(i / row_words_ * size_[0] + i % row_words_ * kBits + std::countr_zero(left));
    }
    return found;
  }

 private:
  using Word = std::uint64_t;
  static constexpr std::int64_t kBits = 64;

  Word last_word() const { return ~Word{0} >> (row_words_ * kBits - size_[0]); }

  template <class Visit>
  void for_each_row(Visit visit) const {
    parallel_for(size_[1] * size_[2], [&](std::int64_t begin, std::int64_t end) {
      Index3 row{0, begin % size_[1], begin / size_[1]};
      for (std::int64_t number = begin; number < end; ++number) {
        visit(number * row_words_, row);
        if (++row[1] == size_[1]) row = {0, 0, row[2] + 1};
      }
    });
  }

  Index3 size_;
  std::int64_t row_words_;
  std::vector<Word> words_, spare_;
};

}  // namespace voxwarp
