#pragma once

#include <algorithm>

namespace voxwarp::opencl {

/// Sizes the launches of one kernel. A display's watchdog kills a context whose kernel runs for seconds, so
/// launches start small and grow with the evidence. A unit of work is roughly what one voxel of a linear warp
/// takes.
class Pace {
 public:
  static constexpr double kFirstWork = 1 << 16;
  static constexpr double kTargetSeconds = 0.02;

  /// The work that one launch may hold.
  double work() const { return work_; }
  /// How long some work should take; 0 until that has been measured.
  double seconds_for(double work) const { return work * seconds_each_; }

  void record(double work, double seconds) {
    if (!warm_) {  // A driver may compile at the first launch.
      warm_ = true;
      return;
    }
    // Voxels that miss the image are cheap, and say little of those to come: so slow launches are remembered.
    // One too short to be more than overhead is not.
    const double memory = seconds > kTargetSeconds / 16 ? 0.97 : 0.7;
    seconds_each_ = std::max(seconds / work, seconds_each_ * memory);
    work_ = std::clamp(kTargetSeconds / std::max(seconds_each_, 1e-15), std::min(work_, kFirstWork / 16),
                       2 * work_);
  }

 private:
  double work_ = kFirstWork;
  double seconds_each_ = 0;
  bool warm_ = false;
};

}  // namespace voxwarp::opencl
