#pragma once

namespace voxwarp {

enum class GroupMeasure {
  variance,    ///< The mean variance of a point's intensity over the frames (Metz et al. 2011).
  components,  ///< The sum of i times the ith eigenvalue of the frames' correlations (Huizinga et al. 2016).
  displacement,  ///< The mean of |T(x) - x|^2, each sample at one random frame. It inverts the earlier links.
};

/// A metric over all frames of a series.
struct GroupOptions {
  GroupMeasure measure = GroupMeasure::variance;
  bool subtract_mean = true;  ///< The gradient has no mean over the knots, so the mean transform stays put.
  // The rest is for the variance.
  int random_frames = 0;  ///< NumSamplesLastDimension, if SampleLastDimensionRandomly is on.
  int anchor = 0;         ///< ReducedDimensionIndex
  int anchor_copies = 0;  ///< NumAdditionalSamplesFixed
};

}  // namespace voxwarp
