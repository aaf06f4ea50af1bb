// One axis of a separable filter, along the rows of an image.
#pragma once

#include "kernels.h"

namespace voxwarp::cpu {

using RowPointers = std::vector<const float*>;

inline std::int64_t reach_of(const AxisFilter& filter, std::int64_t outputs) {
  return (outputs - 1) * filter.stride + std::ssize(filter.taps);
}

/// Filters along a row. A stride deals the row into phases first, so that each tap reads adjacent values.
class AlongRow {
 public:
  AlongRow(const Kernels& kernels, const AxisFilter& filter, std::int64_t length, std::int64_t outputs)
      : kernels_(kernels),
        filter_(filter),
        length_(length),
        outputs_(outputs),
        reach_(reach_of(filter, outputs)),
        phase_length_(divide_up(reach_, filter.stride) + kSlack),
        padded_(reach_ + 2 * kSlack),
        phases_(filter.stride > 1 ? phase_length_ * filter.stride : 0) {
    const float* start = filter.stride > 1 ? phases_.data() : padded_.data();
    for (std::int64_t k = 0; k < std::ssize(filter.taps); ++k) {
      rows_.push_back(start + k % filter.stride * phase_length_ + k / filter.stride);
    }
    begin_ = std::clamp<std::int64_t>(-filter.first, 0, reach_);
    end_ = std::clamp<std::int64_t>(length - filter.first, begin_, reach_);
    for (std::int64_t i = 0; i < begin_; ++i) edges_.push_back({i, filter.source(filter.first + i, length)});
    for (std::int64_t i = end_; i < reach_; ++i)
      edges_.push_back({i, filter.source(filter.first + i, length)});
  }

  /// `out` may be `in`.
  void operator()(const float* in, float* out) {
    std::copy_n(in + std::min(length_, filter_.first + begin_), end_ - begin_, padded_.begin() + begin_);
    for (const auto& edge : edges_) padded_[edge[0]] = in[edge[1]];
    if (filter_.stride == 2) {
      kernels_.deal_pairs(padded_.data(), divide_up(reach_, 2), phases_.data(),
                          phases_.data() + phase_length_);
    } else if (filter_.stride > 2) {
      for (std::int64_t phase = 0; phase < std::min<std::int64_t>(filter_.stride, std::ssize(rows_));
           ++phase) {
        float* to = &phases_[phase * phase_length_];
        for (std::int64_t i = phase; i < reach_; i += filter_.stride) *to++ = padded_[i];
      }
    }
    kernels_.combine_rows(rows_.data(), filter_.taps, out, outputs_);
  }

 private:
  static constexpr std::int64_t kSlack = 16;

  const Kernels& kernels_;
  const AxisFilter& filter_;
  std::int64_t length_, outputs_, reach_, phase_length_;
  std::int64_t begin_ = 0, end_ = 0;  ///< The part of `padded_` that is a plain copy.
  std::vector<std::array<std::int64_t, 2>> edges_;
  std::vector<float> padded_, phases_;
  RowPointers rows_;
};

/// Up to this many taps, a plain sum is quicker.
inline bool recurses(const AxisFilter& filter) { return filter.sigma > 0 && filter.taps.size() > 20; }

}  // namespace voxwarp::cpu
