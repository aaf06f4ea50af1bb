#include "core/filter.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/portable/basis.h"

namespace voxwarp {
namespace {

/// Mirrors the weights of offsets 0, 1, 2... and scales them to sum 1.
std::vector<double> symmetric(const std::vector<double>& half) {
  std::vector<double> taps(half.rbegin(), half.rend() - 1);
  taps.insert(taps.end(), half.begin(), half.end());
  const double sum = std::accumulate(taps.begin(), taps.end(), 0.0);
  for (double& tap : taps) tap /= sum;
  return taps;
}

AxisFilter centred(const std::vector<double>& taps, Edge edge) {
  return {{taps.begin(), taps.end()}, -static_cast<int>(taps.size() / 2), 1, edge};
}

/// The inverse Fourier transform, at `offset`, of an even and periodic frequency response.
template <class Response>
double impulse_response(Response response, int offset, int nodes) {
  double sum = 0;
  for (int node = 0; node < nodes; ++node) {
    const double frequency = std::numbers::pi * (node + 0.5) / nodes;
    sum += response(frequency) * std::cos(offset * frequency);
  }
  return sum / nodes;
}

}  // namespace

std::int64_t AxisFilter::source(std::int64_t index, std::int64_t length) const {
  return edge == Edge::repeat ? std::clamp<std::int64_t>(index, 0, length - 1)
                              : portable::mirror(static_cast<int>(index), static_cast<int>(length));
}

std::vector<int> Filter::passes() const {
  std::vector<int> order;
  for (int axis = 2; axis >= 0; --axis) {
    if (!axes[axis].is_identity() || (axis == 0 && order.empty())) order.push_back(axis);
  }
  return order;
}

AxisFilter deriche_gaussian(double sigma) {
  constexpr double kReachSigmas = 8;  // The tails beyond hold about 1e-5 of the kernel.
  if (sigma <= 0) return {};
  std::vector<double> half(static_cast<std::size_t>(std::ceil(kReachSigmas * sigma)) + 1);
  for (std::size_t offset = 0; offset < half.size(); ++offset) {
    const double u = static_cast<double>(offset) / sigma;
    for (const DampedWave& wave : kDericheWaves) {
      half[offset] +=
          (wave.cosine * std::cos(wave.frequency * u) + wave.sine * std::sin(wave.frequency * u)) *
          std::exp(-wave.decay * u);
    }
  }
  AxisFilter filter = centred(symmetric(half), Edge::repeat);
  filter.sigma = sigma;
  return filter;
}

AxisFilter discrete_gaussian(double variance, double kept) {
  constexpr int kMaxRadius = 32;
  if (variance <= 0) return {};
  // exp(-v) I_k(v), from its frequency response: the Bessel function alone overflows for large v.
  const auto response = [&](double frequency) { return std::exp(variance * (std::cos(frequency) - 1)); };
  const int nodes = 2 * kMaxRadius + static_cast<int>(8 * std::sqrt(variance));
  std::vector<double> half{impulse_response(response, 0, nodes)};
  double sum = half[0];
  for (int radius = 1; radius == 1 || (sum < kept && radius <= kMaxRadius); ++radius) {
    half.push_back(impulse_response(response, radius, nodes));
    sum += 2 * half.back();
  }
  return centred(symmetric(half), Edge::repeat);
}

AxisFilter subsampled(AxisFilter filter, double start, int stride) {
  filter.first += static_cast<int>(std::floor(start));
  filter.stride = stride;
  if (start != 0 || stride != 1) filter.sigma = 0;
  if (start != std::floor(start)) {
    auto& taps = filter.taps;
    taps.push_back(0);
    for (std::size_t k = taps.size() - 1; k > 0; --k) taps[k] = (taps[k] + taps[k - 1]) / 2;
    taps[0] /= 2;
  }
  return filter;
}

std::vector<double> prefilter_taps(int order) {
  constexpr double kNegligible = 1e-7;  // The taps fall geometrically; float cannot see the rest.
  constexpr int kNodes = 64;
  if (order < 2) return {1};
  const portable::Taps spline = portable::spline_taps(order, 0);
  const auto response = [&](double frequency) {
    double sampled = 0;
    for (int k = 0; k <= order; ++k) sampled += spline.weight[k] * std::cos((spline.first + k) * frequency);
    return 1 / sampled;
  };
  std::vector<double> half;
  for (int offset = 0;; ++offset) {
    const double tap = impulse_response(response, offset, kNodes);
    if (std::abs(tap) < kNegligible) return symmetric(half);
    half.push_back(tap);
  }
}

Filter spline_prefilter(const Grid& grid, int order) {
  Filter filter{{}, grid};
  for (int axis = 0; axis < grid.dimension; ++axis) {
    if (grid.size[axis] > 1) filter.axes[axis] = centred(prefilter_taps(order), Edge::mirror);
  }
  return filter;
}

}  // namespace voxwarp
