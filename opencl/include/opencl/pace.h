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
    // If even the least work takes long, the launch has waited for other programs. Fewer and longer launches
    // then lose less.
    if (work_ <= kLeastWork && seconds > kTargetSeconds / 2) {
      target_seconds_ = std::min(4 * seconds, kLongestTargetSeconds);
      overhead_seconds_ = target_seconds_ / 2;
    }
    // Voxels that miss the image are cheap, and say little of those to come: so slow launches are remembered.
    // One too short to be more than overhead is not.
    const double memory = seconds > overhead_seconds_ ? 0.97 : 0.7;
    seconds_each_ = std::max(seconds / work, seconds_each_ * memory);
    work_ = std::clamp(target_seconds_ / std::max(seconds_each_, 1e-15), kLeastWork, 2 * work_);
  }

 private:
  static constexpr double kLeastWork = kFirstWork / 16;
  static constexpr double kLongestTargetSeconds = 0.25;

  double work_ = kFirstWork;
  double seconds_each_ = 0;
  double target_seconds_ = kTargetSeconds, overhead_seconds_ = kTargetSeconds / 16;
  bool warm_ = false;
};

}  // namespace voxwarp::opencl
