// Separable filters. Every pass is one kernel, a weighted sum of rows; the work here is to arrange that those
// rows are in the cache.
#include <cstring>

#include "core/parallel.h"
#include "filter_rows.h"
#include "objects.h"
#include "tiled_filter.h"

namespace voxwarp::cpu {
namespace {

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

Recursion recursion_of(double sigma) {
  std::array<std::complex<double>, 2> poles;
  double sum = 0;
  for (std::size_t w = 0; w < poles.size(); ++w) {
    const DampedWave& wave = kDericheWaves[w];
    // The sum is taken of the poles as float holds them: a wide kernel is sensitive to their last digit.
    const std::complex<double> exact = std::exp(std::complex(-wave.decay, wave.frequency) / sigma);
    const auto rounded = [](double part) { return std::ldexp(std::round(std::ldexp(part, 24)), -24); };
    poles[w] = {rounded(exact.real()), rounded(exact.imag())};
    const std::complex<double> settled = 1.0 / (1.0 - poles[w]);
    sum += 2 * (wave.cosine * settled.real() + wave.sine * settled.imag()) - wave.cosine;
  }
  Recursion recursion{};
  for (std::size_t w = 0; w < poles.size(); ++w) {
    recursion.waves[w] = {std::complex<float>(poles[w]), std::complex<float>(1.0 / (1.0 - poles[w])),
                          static_cast<float>(kDericheWaves[w].cosine / sum),
                          static_cast<float>(kDericheWaves[w].sine / sum)};
    recursion.centre += recursion.waves[w].cosine;
  }
  return recursion;
}

/// Filters lines side by side, one narrow strip at a time. The strip is copied out first: then its rows are
/// adjacent in the cache whatever their stride, and the result can overwrite the input.
class Strips {
 public:
  Strips(const Kernels& kernels, const AxisFilter& filter, std::int64_t length)
      : kernels_(kernels), filter_(filter), length_(length), strip_(length * kStrip) {
    std::fill_n(strip_.data(), strip_.size(), 0.0F);
    if (recurses(filter)) {
      recursion_ = recursion_of(filter.sigma);
      scratch_ = HostArray<float>(length * kStrip);
      return;
    }
    for (std::int64_t i = 0; i < reach_of(filter, length); ++i) {
      rows_.push_back(&strip_[filter.source(filter.first + i, length) * kStrip]);
    }
  }

  /// Filters across rows that are `width` long, in the strips from `begin` to `end`.
  void across(float* voxels, std::int64_t width, std::int64_t begin, std::int64_t end) {
    for (std::int64_t x = begin * kStrip; x < std::min(width, end * kStrip); x += kStrip) {
      const std::int64_t run = std::min(kStrip, width - x);
      const float* next = voxels + x + run;
      copy_rows(voxels + x, width, run, strip_.data(), kStrip);
      if (recursion_) {
        kernels_.recurse(*recursion_, strip_.data(), length_, run, scratch_.data(), next, width);
        copy_rows(strip_.data(), kStrip, run, voxels + x, width);
        continue;
      }
      for (std::int64_t i = 0; i < length_; ++i) {
        for (std::int64_t line = 0; line < kStrip; line += 16)
          __builtin_prefetch(next + i * width + line, 0, 2);
        kernels_.combine_rows(&rows_[i], filter_.taps, voxels + i * width + x, run);
      }
    }
  }

  /// Runs the recursion along `count` rows.
  void along(const float* in, float* out, std::int64_t count) {
    for (std::int64_t row = 0; row < count; row += kStrip) {
      const std::int64_t run = std::min(kStrip, count - row);
      kernels_.transpose(in + row * length_, length_, run, length_, strip_.data(), kStrip);
      kernels_.recurse(*recursion_, strip_.data(), length_, run, scratch_.data(), in + (row + run) * length_,
                       kStrip);
      kernels_.transpose(strip_.data(), kStrip, length_, run, out + row * length_, length_);
    }
  }

 private:
  void copy_rows(const float* from, std::int64_t from_stride, std::int64_t run, float* to,
                 std::int64_t to_stride) const {
    for (std::int64_t i = 0; i < length_; ++i, from += from_stride, to += to_stride) {
      if (run == kStrip) {
        std::memcpy(to, from, kStrip * sizeof(float));  // A constant size is copied in line.
      } else {
        std::memcpy(to, from, run * sizeof(float));
      }
    }
  }

  const Kernels& kernels_;
  const AxisFilter& filter_;
  std::int64_t length_;
  HostArray<float> strip_, scratch_;
  RowPointers rows_;
  std::optional<Recursion> recursion_;
};

/// Where the size stays: each plane while it is in the cache, then the last axis in place. In 2D, a strip's
/// worth of rows stands for the plane.
void filter_in_place(const Kernels& kernels, const Image& image, const Filter& filter, Image& result) {
  const Index3& size = image.grid.size;
  const int last_axis = size[2] > 1 ? 2 : 1;
  const std::int64_t rows = size[1] * size[2];
  const std::int64_t rows_each = last_axis == 2 ? size[1] : kStrip;
  float* out = result.voxels.data();
  parallel_for(divide_up(rows, rows_each), [&](std::int64_t begin, std::int64_t end) {
    std::optional<Strips> recursive_x;
    std::optional<AlongRow> plain_x;
    std::optional<Strips> along_y;
    if (recurses(filter.axes[0])) {
      recursive_x.emplace(kernels, filter.axes[0], size[0]);
    } else {
      plain_x.emplace(kernels, filter.axes[0], size[0], size[0]);
    }
    if (last_axis == 2 && !filter.axes[1].is_identity()) along_y.emplace(kernels, filter.axes[1], size[1]);
    for (std::int64_t first = begin * rows_each; first < std::min(rows, end * rows_each);
         first += rows_each) {
      const std::int64_t count = std::min(rows_each, rows - first);
      const std::int64_t at = first * size[0];
      if (recursive_x) recursive_x->along(&image.voxels[at], out + at, count);
      for (std::int64_t row = at; plain_x && row < at + count * size[0]; row += size[0])
        (*plain_x)(&image.voxels[row], out + row);
      if (along_y) along_y->across(out + at, size[0], 0, size[0]);
    }
  });
  if (filter.axes[last_axis].is_identity()) return;
  const std::int64_t slice = image.grid.count() / size[last_axis];
  parallel_for(divide_up(slice, kStrip), [&](std::int64_t begin, std::int64_t end) {
    Strips(kernels, filter.axes[last_axis], size[last_axis]).across(out, slice, begin, end);
  });
}

/// Where the image shrinks: z, y, then x, for a band of output rows at a time. Only kept voxels are computed.
void filter_and_shrink(const Kernels& kernels, const Image& image, const Filter& filter, Image& result) {
  const Index3& from = image.grid.size;
  const Index3& to = filter.grid.size;
  const AxisFilter& along_y = filter.axes[1];
  const AxisFilter& along_z = filter.axes[2];
  const std::int64_t band = std::max<std::int64_t>(32, 4 * std::ssize(along_y.taps) / along_y.stride);
  const std::int64_t bands = divide_up(to[1], band);
  // z runs fastest, so that the planes that one output shares with the next are still in the cache.
  parallel_for(bands * to[2], [&](std::int64_t begin, std::int64_t end) {
    AlongRow along_x(kernels, filter.axes[0], from[0], to[0]);
    HostArray<float> flattened(std::min(reach_of(along_y, band), from[1]) * from[0]);
    HostArray<float> row(from[0]);
    RowPointers planes(along_z.taps.size());
    RowPointers rows;
    for (std::int64_t task = begin; task < end; ++task) {
      const std::int64_t z = task % to[2];
      const std::int64_t y = task / to[2] * band;
      const std::int64_t outputs = std::min(band, to[1] - y);
      const auto source_row = [&](std::int64_t i) {
        return along_y.source(along_y.first + y * along_y.stride + i, from[1]);
      };
      std::int64_t first = from[1];
      std::int64_t last = 0;
      for (std::int64_t i = 0; i < reach_of(along_y, outputs); ++i) {
        first = std::min(first, source_row(i));
        last = std::max(last, source_row(i));
      }
      for (std::int64_t k = 0; k < std::ssize(planes); ++k) {
        const std::int64_t plane = along_z.source(along_z.first + z * along_z.stride + k, from[2]);
        planes[k] = &image.voxels[(plane * from[1] + first) * from[0]];
      }
      const float* flat = planes.front();
      if (planes.size() > 1) {
        kernels.combine_rows(planes.data(), along_z.taps, flattened.data(), (last - first + 1) * from[0]);
        flat = flattened.data();
      }
      rows.clear();
      for (std::int64_t i = 0; i < reach_of(along_y, outputs); ++i)
        rows.push_back(flat + (source_row(i) - first) * from[0]);
      for (std::int64_t j = 0; j < outputs; ++j) {
        kernels.combine_rows(&rows[j * along_y.stride], along_y.taps, row.data(), from[0]);
        along_x(row.data(), &result.at(0, y + j, z));
      }
    }
  });
}

}  // namespace

void apply_filter(const Kernels& kernels, const Image& image, const Filter& filter, Image& result) {
  const bool shrinks = std::any_of(filter.axes.begin(), filter.axes.end(),
                                   [](const AxisFilter& axis) { return axis.stride > 1; });
  if (&result != &image && TiledFilter::suits(filter)) {
    const TiledFilter tiled(kernels, filter);
    return tiled.run(image.voxels.data(), result.voxels.data(), 1, 0, nullptr);
  }
  (shrinks ? filter_and_shrink : filter_in_place)(kernels, image, filter, result);
}

}  // namespace voxwarp::cpu
