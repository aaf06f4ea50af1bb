// The value of a metric, and its slopes by finite differences.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "reference/similarity.h"

namespace voxwarp::reference {

/// A metric that is on no back end yet: `spec` lacks its volumes and ranges.
struct MetricProblem {
  std::shared_ptr<const Image> fixed, moving;
  MetricSpec spec;
};

/// The samples of the set `draw` that lie in the mask, as indices of `grid`. Only for a random sampler does
/// this ask the product.
std::vector<Vec3> sample_indices(const SamplerOptions& options, const Grid& grid, const Mask* mask,
                                 std::uint32_t key = 0, std::uint32_t draw = 0);

/// A metric at the parameters of its active link, on one set of samples.
class Cost {
 public:
  explicit Cost(const MetricProblem& problem, std::uint32_t draw = 0);

  double value() const { return value_of(chain_); }
  double valid_share() const { return valid_share_; }

  /// The derivative along a direction in parameter space that moves points by about a millimetre.
  double slope(std::span<const double> direction) const;

 private:
  struct Sample {
    Vec3 point, mapped;
    Vec3 gradient;  ///< Of the moving image, physical and scaled.
  };

  /// Holds the samples valid that are so at `chain_`, and follows the moving image along its gradient. That
  /// is how elastix defines its derivatives, also where they are not those of the value: for the nearest
  /// neighbour, and with derivative scales.
  double value_of(const Chain& chain) const;

  MetricSpec spec_;
  Chain chain_;
  std::vector<Sample> valid_;
  Intensities intensities_;
  std::vector<Vec3> bent_;     ///< Bending heeds the moving mask, but not the moving image's extent.
  std::vector<Vec3> targets_;  ///< Of those, if they are landmarks.
  double valid_share_ = 0;
};

}  // namespace voxwarp::reference
