// Images and transforms that change with time. Time is an index: a frame is an ordinary image, and at any
// time point a stack is an ordinary link.
#pragma once

#include <optional>

#include "core/image.h"
#include "core/time_axis.h"
#include "core/transform.h"

namespace voxwarp {

constexpr std::int64_t kMaxFrames = std::int64_t{1} << 20;
/// PCAMetric2 takes the eigenvectors of a matrix of this size at every iteration.
constexpr std::int64_t kMaxComponentFrames = 1024;
/// Over all knots of a stack.
constexpr std::int64_t kMaxStackPoints = std::int64_t{1} << 26;

/// A series as files state it: its last axis is time.
struct SeriesGrid {
  Grid stated;                     ///< The first three axes.
  std::optional<TimeAxis> fourth;  ///< Without one, the frames are the planes of `stated`.

  static SeriesGrid of(Grid frame, const TimeAxis& time);

  int dimension() const { return fourth ? 3 : 2; }  ///< Of a frame.
  Grid frame() const;
  TimeAxis time() const;
  /// Whether the direction matrix leaves time alone.
  bool is_upright() const;
};

using Frames = std::vector<std::shared_ptr<const Image>>;

/// A grid with room for `count` frames, one after the other along z. It says nothing of where they lie.
Grid stacked_grid(Grid frame, std::int64_t count);
/// The frames of such a stack of frames, which share its voxels and keep it alive.
Frames frames_of(const std::shared_ptr<const Image>& stacked, const Grid& frame);

/// The weights of up to four knots. Those that are not needed are 0.
struct KnotMix {
  std::array<int, 4> knot{};
  std::array<double, 4> weight{};
};

/// Links of one shape and combination, at evenly spaced time points.
struct Stack {
  std::vector<Link> knots;
  TimeAxis time;
  /// 0 takes the nearest knot, as elastix's stack transforms do. Otherwise the knots are B-splines of this
  /// order, and so is the blend between them: elastix's BSplineTransform with one more axis.
  int order = 0;
  bool cyclic = false;  ///< The first knot follows the last.

  KnotMix mix(double time_point) const;
  Link at(double time_point) const;
  /// Those of each knot in turn.
  std::vector<double> parameters() const;
};

/// The first applies first.
using StackChain = std::vector<Stack>;

Chain chain_at(const StackChain& stacks, double time_point);

}  // namespace voxwarp
