// The sweeps of portable/sweeps.h, over the layers of an Algebra. Unlike its operators, they read arrays of
// other sizes and return totals. Work is queued, unless there are totals to wait for.
#pragma once

#include <vector>

#include "core/algebra.h"
#include "core/portable/sweep_settings.h"

namespace voxwarp {

/// Calls X for each sweep, with the number of its sums, maxima and histograms.
#define VOXWARP_SWEEPS(X)        \
  X(resample, 0, 2, 0)           \
  X(resample_and_count, 0, 0, 1) \
  X(count_both_ways, 0, 0, 2)    \
  X(add_moments, 7, 0, 0)        \
  X(multiply, 0, 0, 0)           \
  X(weigh_samples, 2, 0, 0)      \
  X(pull_back, 12, 0, 0)         \
  X(find_updates, 4, 0, 0)       \
  X(blend_field, 0, 1, 0)        \
  X(weigh_fit, 0, 0, 0)          \
  X(compose, 0, 0, 0)            \
  X(improve_inverse, 1, 1, 0)    \
  X(regrid, 0, 0, 0)

enum class Sweep {
#define VOXWARP_NAME(name, ...) name,
  VOXWARP_SWEEPS(VOXWARP_NAME)
#undef VOXWARP_NAME
};

struct SweepShape {
  const char* name;
  int sums, maxima, histograms;

  constexpr int totals() const { return sums + maxima; }
};

constexpr SweepShape shape_of(Sweep sweep) {
#define VOXWARP_SHAPE(name, ...) SweepShape{#name, __VA_ARGS__},
  constexpr std::array kShapes{VOXWARP_SWEEPS(VOXWARP_SHAPE)};
#undef VOXWARP_SHAPE
  return kShapes[static_cast<int>(sweep)];
}

/// In the order of a sweep's parameters. Those that its settings leave unread may be null.
using SweepOperands = std::array<const Layers*, 6>;

/// A histogram counts in 32 bits for at least one row.
constexpr std::int64_t kLongestSweepRow = 65536;
/// A device brings totals home in at most this many parts, and counts into this many copies of a histogram.
constexpr std::int64_t kSweepParts = 2048, kHistogramCopies = 4;

/// Their digits do not depend on threads or launches.
struct SweepTotals {
  /// Takes in the totals of one part: its sums, and then its maxima.
  void add(const SweepShape& shape, const float* part) {
    for (int i = 0; i < shape.sums; ++i) sum[i] += part[i];
    for (int i = 0; i < shape.maxima; ++i) largest[i] = std::max(largest[i], part[shape.sums + i]);
  }

  std::array<double, portable::kMostSweepSums> sum{};
  std::array<float, portable::kMostSweepMaxima> largest{-HUGE_VALF, -HUGE_VALF};
  std::vector<std::uint64_t> counts;  ///< Of each histogram in turn, row by row.
};

/// A matrix with a short run of weights in each row, to be applied along one axis of an array.
struct Band {
  /// The array's size before and after that axis, and the axis' own length before and after.
  std::int64_t inner = 1, outer = 1, inputs = 1, outputs = 1;
  int taps = 1;
  /// For each output, the first input and then the weights. No run reaches past the last input.
  const Layers* rows = nullptr;
};

/// What a sweeper needs of a device's memory, besides layers and arrays.
constexpr std::int64_t sweeper_bytes(int bins) {
  return kSweepParts * portable::kMostSweepSums * 4 + kHistogramCopies * 2 * bins * bins * 8 + 256;
}

class Sweeper {
 public:
  virtual ~Sweeper() = default;

  /// An array of any size, for sweeps alone to read. The values must outlive it, and stay as they are.
  virtual LayersPtr borrow(std::span<const float> values) = 0;
  /// The same, to be written, with `each` floats in a channel.
  virtual LayersPtr make_array(int channels, std::int64_t each) = 0;
  virtual void write_array(Layers& array, std::span<const float> values) = 0;

  virtual SweepTotals run(Sweep what, const SweepOperands& operands,
                          const portable::SweepSettings& settings) = 0;
  /// Repeats the last sweep with other settings, which must change nothing where its first maximum was at
  /// most `threshold`. A back end may leave those voxels out.
  virtual void revise(Sweep what, const SweepOperands& operands, const portable::SweepSettings& settings,
                      float threshold) = 0;

  /// Gives each voxel around `inner` the value of the nearest one within it.
  virtual void hold_edges(Layers& layers, int channels, const Box& inner) = 0;
  /// Applies a band to each channel. If there is a `divisor`, of one channel, it then divides the result, and
  /// gives 0 where it is 0 itself.
  virtual void apply(const Band& band, const Layers& from, Layers& to, int channels,
                     const Layers* divisor) = 0;
};

}  // namespace voxwarp
