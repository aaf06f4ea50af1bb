// How alike an X-ray image and a simulated one are. This runs on the host: a pixel costs less than one sample
// of its ray's hundreds.
#pragma once

#include "core/mask.h"
#include "registration/ray_options.h"

namespace voxwarp {

/// The measures of Penney et al. (1998), in elastix's forms, and two plain ones. Lower is more alike.
class Comparison {
 public:
  /// `xray` has one plane. `mask` may be null.
  Comparison(const ComparisonOptions& options, const Image& xray, const Mask* mask);

  /// False if the pixels that count show nothing to align.
  bool has_contrast() const { return has_contrast_; }
  /// Gives the gradient by each pixel too, unless `by_pixel` is null.
  double measure(const float* simulated, float* by_pixel);

  static constexpr std::int64_t kBytesPerPixel = 36;

 private:
  using Plane = std::vector<float>;

  bool takes_edges() const { return options_.kind <= ComparisonKind::gradient_difference; }
  void take_features(const float* image, std::vector<Plane>& features) const;
  void add_sobel(const float* image, int axis, bool adjoint, float* out) const;
  template <std::size_t kCount, class Add>
  std::array<double, kCount> sum_pixels(Add add) const;

  // With `pull`, these leave the gradient by the simulated features in their place.
  double correlate(bool pull);
  double compare_edges(std::size_t axis, bool pull);
  double compare_values(bool pull);
  double compare_patterns(bool pull);
  double pattern_intensity(float factor, float* by_simulated);

  ComparisonOptions options_;
  std::int64_t width_, height_;
  Plane inside_;  ///< 1 for each pixel that counts.
  double count_ = 0;
  std::vector<Plane> fixed_, simulated_;  ///< The Sobel responses along x and y, or the image itself.
  std::vector<double> means_, variances_, maxima_;  ///< Of `fixed_`, inside.
  double range_ = 0, fixed_patterns_ = 0;
  Plane difference_;
  bool has_contrast_ = false;
};

}  // namespace voxwarp
