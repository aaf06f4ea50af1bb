#pragma once

#include <algorithm>
#include <bit>
#include <optional>
#include <span>
#include <vector>

#include "core/geometry.h"
#include "core/parallel.h"

namespace voxwarp {

/// A set of the voxels of a grid, as a bit for each, in whole words a row. It lists the rows that hold any,
/// so that work on a small set costs little, however large the grid.
class VoxelSet {
 public:
  explicit VoxelSet(const Index3& size)
      : size_(size),
        row_words_(divide_up(size[0], kBits)),
        words_(row_words_ * size[1] * size[2]),
        spare_(words_.size()),
        listed_(size[1] * size[2]) {}

  /// The number of words that a pass over the set reads.
  std::int64_t words() const { return std::ssize(rows_) * row_words_; }
  bool empty() const { return rows_.empty(); }
  std::int64_t count() const {
    std::int64_t voxels = 0;
    for (const std::int64_t row : rows_) {
      for (const Word word : words_of(row)) voxels += word != 0 ? std::popcount(word) : 0;
    }
    return voxels;
  }

  void fill() {
    for (std::int64_t row = 0; row < std::ssize(listed_); ++row) list(row);
    for_each_row([&](std::int64_t first, const Index3& /*row*/) {
      std::fill_n(&words_[first], row_words_, ~Word{0});
      words_[first + row_words_ - 1] = last_word();
    });
  }

  void add(const VoxelSet& other) {
    for (const std::int64_t row : other.rows_) {
      list(row);
      std::ranges::transform(words_of(row), other.words_of(row), &words_[row * row_words_], std::bit_or());
    }
  }

  /// Adds the neighbours of its voxels.
  void grow() {
    for (std::size_t i = 0, before = rows_.size(); i < before; ++i) {
      const std::int64_t row = rows_[i], y = row % size_[1];
      if (y > 0) list(row - 1);
      if (y + 1 < size_[1]) list(row + 1);
      if (row >= size_[1]) list(row - size_[1]);
      if (row + size_[1] < std::ssize(listed_)) list(row + size_[1]);
    }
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
    std::erase_if(rows_, [&](std::int64_t row) {
      if (std::ranges::any_of(words_of(row), [](Word word) { return word != 0; })) return false;
      std::fill_n(&spare_[row * row_words_], row_words_, 0);
      listed_[row] = false;
      return true;
    });
  }

  std::vector<std::int64_t> offsets() const {
    std::vector<std::int64_t> found;
    for (std::int64_t i = 0; i < std::ssize(words_); ++i) {
      for (Word left = words_[i]; left != 0; left &= left - 1)
        found.push_back(i / row_words_ * size_[0] + i % row_words_ * kBits + std::countr_zero(left));
    }
    return found;
  }

 private:
  using Word = std::uint64_t;
  static constexpr std::int64_t kBits = 64;

  Word last_word() const { return ~Word{0} >> (row_words_ * kBits - size_[0]); }

  std::span<const Word> words_of(std::int64_t row) const {
    return std::span(words_).subspan(row * row_words_, row_words_);
  }

  void list(std::int64_t row) {
    if (!listed_[row]) rows_.push_back(row);
    listed_[row] = true;
  }

  template <class Visit>
  void for_each_row(Visit visit) const {
    parallel_for(std::ssize(rows_), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i)
        visit(rows_[i] * row_words_, Index3{0, rows_[i] % size_[1], rows_[i] / size_[1]});
    });
  }

  Index3 size_;
  std::int64_t row_words_;
  std::vector<Word> words_, spare_;  ///< Both are zero in the rows that are not listed.
  std::vector<std::int64_t> rows_;
  std::vector<bool> listed_;
};

}  // namespace voxwarp
