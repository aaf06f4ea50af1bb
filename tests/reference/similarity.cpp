#include "reference/similarity.h"

#include <algorithm>
#include <numeric>

#include "reference/basis.h"

namespace voxwarp::reference {
namespace {

double mean_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double mean_squares(const Intensities& in, bool normalize) {
  double sum = 0;
  for (std::size_t i = 0; i < in.fixed.size(); ++i) sum += std::pow(in.moving[i] - in.fixed[i], 2);
  const double widest = std::max(in.fixed_range.highest - in.moving_range.lowest,
                                 in.moving_range.highest - in.fixed_range.lowest);
  return (normalize ? 100 / (widest * widest) : 1) * sum / static_cast<double>(in.fixed.size());
}

double correlation(const Intensities& in, bool subtract_mean) {
  const double fixed_mean = subtract_mean ? mean_of(in.fixed) : 0;
  const double moving_mean = subtract_mean ? mean_of(in.moving) : 0;
  double ff = 0;
  double mm = 0;
  double fm = 0;
  for (std::size_t i = 0; i < in.fixed.size(); ++i) {
    const double f = in.fixed[i] - fixed_mean;
    const double m = in.moving[i] - moving_mean;
    ff += f * f;
    mm += m * m;
    fm += f * m;
  }
  return std::sqrt(ff * mm) < 1e-14 ? 0 : -fm / std::sqrt(ff * mm);
}

/// The counts of foreground do not change with a small move. elastix's derivative treats the moving intensity
/// as a smooth count, so `unmoved` gives the counts, and the change from it adds to them.
double kappa(const Intensities& in, const SimilarityOptions& options) {
  const auto counts = [&](double v) { return is_foreground(options, v) ? 1.0 : 0.0; };
  double areas = 0;
  double both = 0;
  for (std::size_t i = 0; i < in.fixed.size(); ++i) {
    const double moving = counts(in.unmoved[i]) + in.moving[i] - in.unmoved[i];
    areas += counts(in.fixed[i]) + moving;
    both += counts(in.fixed[i]) * moving;
  }
  return options.complement ? 1 - 2 * both / areas : 2 * both / areas;
}

/// One side of the Parzen histogram of Thevenaz and Unser (2000).
class Bins {
 public:
  Bins(const HistogramAxis& axis, const IntensityRange& range, int fixed_bins)
      : lo_(range.lowest),
        hi_(range.highest),
        r_(axis.limit_range_ratio * (hi_ - lo_)),
        pad_(axis.kernel_order / 2) {
    const double span = hi_ - lo_ + 2 * r_;
    e_ = 0.001 * span / (fixed_bins - 2 * pad_ - 1);
    width_ = std::clamp((span + 2 * e_) / (axis.bins - 2 * pad_ - 1), 1e-10, 1e10);
  }

  double hard_position(double v) const { return position(std::clamp(v, lo_ - r_, hi_ + r_)); }

  double soft_position(double v) const {
    if (v > hi_) return position(hi_ + r_ - r_ * std::exp(-(v - hi_) / r_));
    if (v < lo_) return position(lo_ - r_ + r_ * std::exp(-(lo_ - v) / r_));
    return position(v);
  }

 private:
  double position(double v) const { return (v - (lo_ - r_) + e_) / width_ + pad_; }

  double lo_, hi_, r_;
  int pad_;
  double e_, width_;
};

double entropy(const std::vector<double>& probabilities) {
  double sum = 0;
  for (const double p : probabilities) sum -= p > 1e-16 ? p * std::log(p) : 0;
  return sum;
}

double information(const Intensities& in, const SimilarityOptions& options) {
  const HistogramAxis& rows = options.fixed_axis;
  const HistogramAxis& columns = options.moving_axis;
  const Bins fixed_bins(rows, in.fixed_range, rows.bins);
  const Bins moving_bins(columns, in.moving_range, rows.bins);
  std::vector<double> fixed(rows.bins);
  std::vector<double> moving(columns.bins);
  std::vector<double> joint(fixed.size() * moving.size());
  for (std::size_t sample = 0; sample < in.fixed.size(); ++sample) {
    const double uf = fixed_bins.hard_position(in.fixed[sample]);
    const double um = moving_bins.soft_position(in.moving[sample]);
    for (int a = 0; a <= rows.kernel_order; ++a) {
      for (int b = 0; b <= columns.kernel_order; ++b) {
        const std::int64_t i = support_start(rows.kernel_order, uf) + a;
        const std::int64_t j = support_start(columns.kernel_order, um) + b;
        const double p = bspline(rows.kernel_order, uf - static_cast<double>(i)) *
                         bspline(columns.kernel_order, um - static_cast<double>(j)) /
                         static_cast<double>(in.fixed.size());
        if (p == 0) continue;
        fixed.at(i) += p;
        moving.at(j) += p;
        joint[i * columns.bins + j] += p;
      }
    }
  }
  const double apart = entropy(fixed) + entropy(moving);
  return options.kind == SimilarityKind::mutual_information ? entropy(joint) - apart
                                                            : -apart / entropy(joint);
}

}  // namespace

bool is_foreground(const SimilarityOptions& options, double value) {
  return options.foreground ? std::abs(value - *options.foreground) < 0.001 : value > 0.001;
}

double similarity(const SimilarityOptions& options, const Intensities& intensities) {
  if (options.kind == SimilarityKind::kappa) return kappa(intensities, options);
  if (options.has_histogram()) return information(intensities, options);
  return options.kind == SimilarityKind::mean_squares ? mean_squares(intensities, options.normalize)
                                                      : correlation(intensities, options.subtract_mean);
}

}  // namespace voxwarp::reference
