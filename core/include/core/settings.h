// The choices that both the options of a registration and the back ends speak of.
#pragma once

#include <optional>
#include <vector>

#include "core/geometry.h"

namespace voxwarp {

enum class InterpolatorKind {
  nearest,  ///< The gradient is a central difference.
  linear,   ///< Resampling holds the edge value in the outer half voxel; a metric mirrors there.
  spline,   ///< Mirrors about the edge voxels. Orders from 2 up read prefiltered coefficients.
  // The rest only resample. They weigh the voxels of a box, as far as it lies on the image.
  sinc,           ///< Six taps an axis under a window. They are not normalised.
  gaussian,       ///< Each voxel weighs the integral of a Gaussian over it. It blurs even under the identity.
  gaussian_vote,  ///< The value that has the most of those weights.
  linear_vote,    ///< The value that has the most of the linear weights, and the smallest on a tie.
};

enum class SincWindow { lanczos, hamming, cosine, welch, blackman };

struct Interpolation {
  InterpolatorKind kind = InterpolatorKind::spline;
  int order = 1;  ///< Of a spline: 0 to 5.
  SincWindow window = SincWindow::lanczos;
  std::array<double, 3> sigma_mm{};  ///< Of a Gaussian, along each axis of the image. 0 is one voxel.
  double cutoff_sigmas = 1;          ///< Of a Gaussian.

  bool weighs_box() const { return kind >= InterpolatorKind::sinc; }
  bool is_gaussian() const {
    return kind == InterpolatorKind::gaussian || kind == InterpolatorKind::gaussian_vote;
  }
  bool votes() const { return kind >= InterpolatorKind::gaussian_vote; }
  /// Whether every result is one of the image's own values, as labels need.
  bool keeps_values() const { return votes() || (!weighs_box() && spline_order() == 0); }
  int spline_order() const {
    return kind == InterpolatorKind::spline ? order : kind == InterpolatorKind::linear ? 1 : 0;
  }
  bool operator==(const Interpolation&) const = default;
};

enum class SamplerKind {
  full,
  grid,
  random,
  random_coordinate,
  random_sparse_mask,
  landmarks,  ///< The `count` fixed points of the metric, whatever the mask.
};

struct SamplerOptions {
  SamplerKind kind = SamplerKind::random_coordinate;
  std::int64_t count = 5000;           ///< Of the random kinds.
  Index3 grid_spacing{2, 2, 2};        ///< Of `grid`, in voxels of the level.
  int fixed_order = 1;                 ///< Of the spline through which `random_coordinate` reads.
  bool random_region = false;          ///< Each set of `random_coordinate` comes from one random box.
  std::optional<Vec3> region_size_mm;  ///< Of that box. Default: a third of the longest side.

  bool is_random() const {
    return kind != SamplerKind::full && kind != SamplerKind::grid && kind != SamplerKind::landmarks;
  }
  bool operator==(const SamplerOptions&) const = default;
};

enum class SimilarityKind {
  mean_squares,
  correlation,
  mutual_information,
  normalized_mutual_information,
  kappa,
  // These two read no image.
  displacement,       ///< The mean of |T(x) - x|^2.
  landmark_distance,  ///< The mean of |T(x) - y|, over pairs of landmarks.
};

/// One side of a joint histogram.
struct HistogramAxis {
  int bins = 32;
  int kernel_order = 3;  ///< 0 to 3.
  double limit_range_ratio = 0.01;
};

struct SimilarityOptions {
  SimilarityKind kind = SimilarityKind::mean_squares;
  bool normalize = false;     ///< Mean squares: divide by the square of a tenth of the intensity range.
  bool subtract_mean = true;  ///< Correlation.
  std::optional<double> foreground = 1;  ///< Kappa: the value that counts. Without one, any above 0.001 does.
  bool complement = true;                ///< Kappa: the cost is 1 less the overlap.
  HistogramAxis fixed_axis{.kernel_order = 0};
  HistogramAxis moving_axis;
  Vec3 derivative_scales = Vec3::Ones();  ///< Multiply the components of the moving image's gradient,
  bool scale_along_moving_axes = false;   ///< which are physical unless this is set.

  bool has_histogram() const {
    return kind == SimilarityKind::mutual_information ||
           kind == SimilarityKind::normalized_mutual_information;
  }
  bool reads_images() const {
    return kind != SimilarityKind::displacement && kind != SimilarityKind::landmark_distance;
  }
};

/// Points of the fixed image, and where each belongs in the moving one.
struct Landmarks {
  std::vector<Point> fixed, moving;
};

/// What each condition of the rigidity penalty weighs.
struct RigidityWeights {
  double linearity = 1, orthonormality = 1, properness = 1;
};

}  // namespace voxwarp
