// How much two thumbnails say about each other in a pose.
#pragma once

#include "preset/pose_search.h"

namespace voxwarp::preset {

/// x -> scale rotation (x - the probe's centre) + position, from the probe to the target.
struct Pose {
  Mat3 rotation = Mat3::Identity();
  Vec3 position = Vec3::Zero();
  double scale = 1;
  double score = 0;
};

/// The mutual information of the overlap, less what chance gives, times the share of the probe in it. So a
/// sliver that happens to match counts for little.
class PoseScore {
 public:
  /// The images are thumbnails of those of the sides.
  PoseScore(const PreparedImage& probe, const Image& probe_image, const PreparedImage& target,
            const Image& target_image, int samples);

  double operator()(const Pose& pose) const;
  /// The same, with the bins stretched over the values that are compared. Otherwise a small, faint probe
  /// scores best on whichever edge fills the most bins.
  double stretched(const Pose& pose) const;
  /// The pose with this rotation and the best of these positions, by the nearest voxels and half the samples.
  Pose best_position(const Mat3& rotation, const std::vector<Vec3>& positions) const;

 private:
  static constexpr int kMostBins = 16;
  using Histogram = std::array<std::array<int, kMostBins>, kMostBins>;

  /// Calls `visit(number, value)` for each point that falls on the target.
  template <class Visit>
  void for_each_match(const Pose& pose, Visit visit) const;
  double information(const Histogram& histogram, std::size_t offered) const;

  int bins_;
  std::vector<portable::float4> points_;  ///< From the probe's centre.
  std::vector<float> point_values_;       ///< In bins.
  std::vector<std::uint8_t> point_bins_;
  Image target_;  ///< In bins; far below zero outside the mask.
  Affine to_target_;
  std::vector<float> n_log_n_;
};

}  // namespace voxwarp::preset
