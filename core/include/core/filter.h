// Separable filters. Every pyramid level, and the B-spline prefilter, is one of these.
#pragma once

#include <array>
#include <vector>

#include "core/geometry.h"

namespace voxwarp {

enum class Edge { repeat, mirror };

/// out[i] = sum over k of taps[k] in[first + i stride + k]. The taps are symmetric.
struct AxisFilter {
  std::vector<float> taps{1};
  int first = 0;
  int stride = 1;
  Edge edge = Edge::repeat;
  /// If not 0, the taps are those of deriche_gaussian() with this width, and a back end may run its
  /// recursion.
  double sigma = 0;

  bool is_identity() const { return taps.size() == 1 && first == 0 && stride == 1; }
  /// The input voxel that stands for `index`, which may lie off an axis of `length` voxels.
  std::int64_t source(std::int64_t index, std::int64_t length) const;
};

struct Filter {
  std::array<AxisFilter, 3> axes;
  Grid grid;  ///< Of the result.

  /// The axes that have work to do, last first, and never none. Shrinking z first leaves less for x, the
  /// costliest.
  std::vector<int> passes() const;
  bool is_identity() const { return axes[0].is_identity() && axes[1].is_identity() && axes[2].is_identity(); }
};

/// (cosine cos(frequency u) + sine sin(frequency u)) exp(-decay u), for u = |offset| / sigma.
struct DampedWave {
  double cosine, sine, frequency, decay;
};
constexpr std::array<DampedWave, 2> kDericheWaves{
    {{1.3530, 1.8151, 0.6681, 1.3932}, {-0.3531, 0.0902, 2.0787, 1.3732}}};

/// The kernel of ITK's recursive Gaussian, which is Deriche's fit to a Gaussian of `sigma` voxels.
AxisFilter deriche_gaussian(double sigma);

/// Lindeberg's discrete Gaussian, cut where it sums to `kept`. The default is that of ITK's recursive
/// pyramid.
AxisFilter discrete_gaussian(double variance, double kept = 0.9);

/// Keeps every `stride`th output of `filter`, from `start` on. A `start` halfway between two outputs takes
/// their mean.
AxisFilter subsampled(AxisFilter filter, double start, int stride);

/// The taps that turn samples into the coefficients of the B-spline through them, mirrored at the edges.
std::vector<double> prefilter_taps(int order);
Filter spline_prefilter(const Grid& grid, int order);

}  // namespace voxwarp
