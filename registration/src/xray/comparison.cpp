#include "xray/comparison.h"

#include <numeric>

#include "core/backend.h"
#include "core/mapping.h"
#include "core/parallel.h"
#include "core/sampler.h"

namespace voxwarp {
namespace {

constexpr std::int64_t kPatternRadius = 3;

double squared(double value) { return value * value; }

}  // namespace

/// Calls `add(pixel, sums)`. Rows are added in order, so that the threads do not matter.
template <std::size_t kCount, class Add>
std::array<double, kCount> Comparison::sum_pixels(Add add) const {
  std::vector<std::array<double, kCount>> rows(height_);
  parallel_for(height_, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t y = begin; y < end; ++y) {
      std::array<double, kCount> sums{};
      for (std::int64_t i = y * width_; i < (y + 1) * width_; ++i) add(i, sums);
      rows[y] = sums;
    }
  });
  std::array<double, kCount> sums{};
  for (const auto& row : rows)
    std::transform(row.begin(), row.end(), sums.begin(), sums.begin(), std::plus());
  return sums;
}

Comparison::Comparison(const ComparisonOptions& options, const Image& xray, const Mask* mask)
    : options_(options), width_(xray.grid.size[0]), height_(xray.grid.size[1]), inside_(xray.grid.count()) {
  const bool patterns = options.kind == ComparisonKind::pattern_intensity;
  const std::int64_t margin = patterns ? kPatternRadius : 0;
  const portable::MaskShape shape = mask_shape(xray.grid, mask);
  for (std::int64_t y = margin; y < height_ - margin; ++y) {
    for (std::int64_t x = margin; x < width_ - margin; ++x) {
      if (mask != nullptr &&
          !portable::in_mask(&shape, mask->words().data(), to_float4(to_vector({x, y, 0}))))
        continue;
      inside_[y * width_ + x] = 1;
      ++count_;
    }
  }
  fixed_ = simulated_ = std::vector(takes_edges() ? 2 : 1, Plane(inside_.size()));
  take_features(xray.voxels.data(), fixed_);
  for (const Plane& feature : fixed_) {
    IntensityRange range;
    for (std::size_t i = 0; i < feature.size(); ++i)
      range.add(feature[i], feature[i], feature[i], inside_[i] != 0 ? 1 : 0);
    const double mean = options.kind != ComparisonKind::correlation || options.subtract_mean ? range.mean : 0;
    means_.push_back(mean);
    maxima_.push_back(range.highest);
    range_ = range.highest - range.lowest;
    variances_.push_back(range_ == 0 ? 0
                                     : sum_pixels<1>([&](std::int64_t i, auto& sums) {
                                         sums[0] += inside_[i] * squared(feature[i] - mean);
                                       })[0] /
                                           count_);
    has_contrast_ = has_contrast_ || range_ > 0;
  }
  if (!patterns) return;
  difference_.resize(inside_.size());
  fixed_patterns_ = pattern_intensity(0, nullptr);
}

/// elastix's operator is 3D, and on one plane comes to a central difference that is smoothed by (5, 12, 5).
/// Edge pixels are repeated. The adjoint is the negative, with the edge pixels of the difference negated.
void Comparison::add_sobel(const float* image, int axis, bool adjoint, float* out) const {
  const float sign = adjoint ? -1 : 1;
  const auto filter = [sign](bool differs, float before, float at, float after) {
    return differs ? sign * (after - before) : 5 * (before + after) + 12 * at;
  };
  parallel_for(height_, [&](std::int64_t begin, std::int64_t end) {
    Plane line(width_ + 2);
    for (std::int64_t y = begin; y < end; ++y) {
      const float* row = image + y * width_;
      const float* above = y > 0 ? row - width_ : row;
      const float* below = y + 1 < height_ ? row + width_ : row;
      const float above_sign = axis == 1 && above == row ? sign : 1;
      const float below_sign = axis == 1 && below == row ? sign : 1;
      for (std::int64_t x = 0; x < width_; ++x)
        line[x + 1] = filter(axis == 1, above_sign * above[x], row[x], below_sign * below[x]);
      line.front() = (axis == 0 ? sign : 1) * line[1];
      line.back() = (axis == 0 ? sign : 1) * line[width_];
      for (std::int64_t x = 0; x < width_; ++x)
        out[y * width_ + x] += filter(axis == 0, line[x], line[x + 1], line[x + 2]);
    }
  });
}

void Comparison::take_features(const float* image, std::vector<Plane>& features) const {
  if (!takes_edges()) std::copy_n(image, inside_.size(), features[0].begin());
  for (int axis = 0; takes_edges() && axis < 2; ++axis) {
    std::fill(features[axis].begin(), features[axis].end(), 0.0F);
    add_sobel(image, axis, false, features[axis].data());
  }
}

double Comparison::measure(const float* simulated, float* by_pixel) {
  const bool pull = by_pixel != nullptr;
  take_features(simulated, simulated_);
  const ComparisonKind kind = options_.kind;
  const double value = kind == ComparisonKind::gradient_difference
                           ? compare_edges(0, pull) + compare_edges(1, pull)
                       : kind == ComparisonKind::pattern_intensity ? compare_patterns(pull)
                       : kind == ComparisonKind::mean_squares      ? compare_values(pull)
                                                                   : correlate(pull);
  if (!pull) return value;
  if (takes_edges()) {
    std::fill_n(by_pixel, inside_.size(), 0.0F);
    for (int axis = 0; axis < 2; ++axis) add_sobel(simulated_[axis].data(), axis, true, by_pixel);
  } else {
    std::copy(simulated_[0].begin(), simulated_[0].end(), by_pixel);
  }
  return value;
}

/// -f . m / (|f| |m|), over all features together, each less its mean.
double Comparison::correlate(bool pull) {
  const bool centres = takes_edges() || options_.subtract_mean;
  double cross = 0;
  double own = 0;
  double fixed = 0;
  std::array<double, 2> means{};
  for (std::size_t f = 0; f < fixed_.size(); ++f) {
    const auto sums = sum_pixels<3>([&](std::int64_t i, auto& to) {
      const double value = inside_[i] * simulated_[f][i];
      to[0] += value;
      to[1] += value * value;
      to[2] += value * (fixed_[f][i] - means_[f]);
    });
    means[f] = centres ? sums[0] / count_ : 0;
    own += sums[1] - means[f] * sums[0];
    cross += sums[2];
    fixed += variances_[f] * count_;
  }
  const double inverse = own > 0 ? 1 / std::sqrt(fixed * own) : 0;
  const double slope = own > 0 ? cross / own : 0;
  for (std::size_t f = 0; pull && f < fixed_.size(); ++f) {
    sum_pixels<0>([&](std::int64_t i, auto&) {
      simulated_[f][i] = static_cast<float>(
          inside_[i] * inverse * (slope * (simulated_[f][i] - means[f]) - (fixed_[f][i] - means_[f])));
    });
  }
  return -cross * inverse;
}

/// -sum V / (V + (f - k m)^2), for the variance V of f, and the k that gives k m the maximum of f.
double Comparison::compare_edges(std::size_t axis, bool pull) {
  Plane& edges = simulated_[axis];
  const double variance = variances_[axis];
  if (variance == 0) {
    std::fill(edges.begin(), edges.end(), 0.0F);
    return 0;
  }
  const auto peak = std::max_element(edges.begin(), edges.end());
  const double highest = *peak;
  const double factor = highest > 0 ? maxima_[axis] / highest : 0;
  const auto sums = sum_pixels<2>([&](std::int64_t i, auto& to) {
    const double residual = fixed_[axis][i] - factor * edges[i];
    const double share = variance / (variance + residual * residual);
    const double by_edge = -2 * inside_[i] * factor / variance * residual * share * share;
    to[0] -= inside_[i] * share;
    to[1] += by_edge * edges[i];
    if (pull) edges[i] = static_cast<float>(by_edge);
  });
  if (pull && highest > 0) *peak -= static_cast<float>(sums[1] / highest);
  return sums[0];
}

double Comparison::compare_values(bool pull) {
  const double scale = 1 / count_ / (options_.normalize ? squared(range_ / 10) : 1);
  return scale * sum_pixels<1>([&](std::int64_t i, auto& to) {
           const double residual = inside_[i] * (static_cast<double>(simulated_[0][i]) - fixed_[0][i]);
           to[0] += residual * residual;
           if (pull) simulated_[0][i] = static_cast<float>(2 * scale * residual);
         })[0];
}

double Comparison::compare_patterns(bool pull) {
  float factor = 1;
  double best = -1;
  for (int tenths = 0; options_.seeks_factor && tenths <= 10; ++tenths) {
    const float tried = static_cast<float>(tenths) / 10;
    const double value = tenths == 0 ? fixed_patterns_ : pattern_intensity(tried, nullptr);
    if (value > best) std::tie(best, factor) = std::pair(value, tried);
  }
  return fixed_patterns_ - pattern_intensity(factor, pull ? simulated_[0].data() : nullptr);
}

/// The sum of 1 / (1 + (d - d')^2) over each pixel and its 7 x 7 neighbours, for d = (f - factor m) / sigma.
/// The gradient is that of its negative.
double Comparison::pattern_intensity(float factor, float* by_simulated) {
  const auto per_sigma = static_cast<float>(1 / options_.sigma);
  for (std::size_t i = 0; i < difference_.size(); ++i)
    difference_[i] = (fixed_[0][i] - factor * simulated_[0][i]) * per_sigma;
  std::vector<double> rows(height_);
  parallel_for(height_, [&](std::int64_t begin, std::int64_t end) {
    Plane values(width_);
    Plane slopes(width_);
    for (std::int64_t y = begin; y < end; ++y) {
      std::fill(values.begin(), values.end(), 0.0F);
      std::fill(slopes.begin(), slopes.end(), 0.0F);
      const float* own = &difference_[y * width_];
      const float* counts = &inside_[y * width_];
      for (std::int64_t dy = std::max(-kPatternRadius, -y); dy <= std::min(kPatternRadius, height_ - 1 - y);
           ++dy) {
        for (std::int64_t dx = -kPatternRadius; dx <= kPatternRadius; ++dx) {
          const std::int64_t apart = dy * width_ + dx;
          for (std::int64_t x = std::max<std::int64_t>(0, -dx), last = width_ - std::max<std::int64_t>(0, dx);
               x < last; ++x) {
            const float step = own[x] - own[x + apart];
            const float share = 1 / (1 + step * step);
            values[x] += share;
            slopes[x] +=
                (counts[x] + counts[x + apart]) * step * share * share;  // As the centre, and as a neighbour.
          }
        }
      }
      rows[y] = std::inner_product(values.begin(), values.end(), counts, 0.0);
      for (std::int64_t x = 0; by_simulated != nullptr && x < width_; ++x)
        by_simulated[y * width_ + x] = -2 * factor * per_sigma * slopes[x];
    }
  });
  return std::accumulate(rows.begin(), rows.end(), 0.0);
}

}  // namespace voxwarp
