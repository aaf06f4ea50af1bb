// A metric over all frames of a series: its specification, the numbers that kernels read, and its memory.
#pragma once

#include "core/group_options.h"
#include "core/metric_layout.h"
#include "core/portable/series.h"
#include "core/series.h"

namespace voxwarp {

/// A frame's intensities count as (v - centre) scale.
struct IntensityScale {
  double centre = 0, scale = 1;
};

struct SeriesMetricSpec {
  Grid fixed;  ///< Where samples are drawn. Its intensities are not read.
  std::shared_ptr<const Mask> fixed_mask;
  TimeAxis time;      ///< Of the frames.
  Grid moving;        ///< Of each frame.
  VolumePtr stacked;  ///< The frames, prefiltered to suit `interpolation`.
  std::vector<std::shared_ptr<const Mask>> moving_masks;  ///< None, one for all, or one each on one grid.
  std::vector<IntensityScale> scales;                     ///< Of each frame.
  Interpolation interpolation;
  SamplerOptions sampler;
  std::uint32_t sample_key = 0;
  StackChain initial;
  Stack active;  ///< Of order 0, it has a knot for each frame.
  GroupOptions group;
  SimilarityOptions similarity;  ///< For its derivative scales alone.
};

// The resident layout of a stack is that of each knot in turn.
std::vector<float> to_resident(const Stack& stack, std::span<const double> values);
std::vector<double> from_resident(const Stack& stack, std::span<const float> resident);
std::vector<float> resident_start(const Stack& stack);
Stack resident_result(Stack stack, std::span<const float> resident);

/// The frames that one sample reads.
int slot_count(const GroupOptions& group, std::int64_t frames);
/// The samples that are held at once, with all their slots: a multiple of 64.
std::int64_t series_chunk(std::int64_t samples, int slots);

struct SeriesLayout {
  explicit SeriesLayout(const SeriesMetricSpec& spec);

  std::int64_t frame_floats() const { return 4 * std::int64_t{constants.quads}; }

  MetricLayout shared;  ///< Draws the samples.
  /// Maps them into each frame. The weight of a sample there is its "fixed intensity".
  std::vector<MetricLayout> frames;
  std::vector<portable::Blend> blends;  ///< Of each frame, if the parameters are blended.
  portable::SeriesConstants constants{};
};

/// The weights of PCAMetric2: the cost's derivative by a sample's intensity in frame t is row t of `table`
/// times that sample's intensities, followed by a 1.
struct ComponentFit {
  double cost = 0;
  std::vector<float> table;
};

/// `gram` holds, row by row below the diagonal and on it, the sums of products of `frames` intensities and a
/// constant 1, over the samples that are valid in every frame.
ComponentFit fit_components(std::span<const double> gram, int frames);

/// A series metric, as far as its memory goes.
struct SeriesShape {
  std::int64_t frames = 0, samples = 0;
  GroupOptions group;
  const Link& knot;
  std::int64_t knots = 0;
  const Chain& initial;  ///< Of any one frame.
};

/// Its buffers on a device, apart from its frames, masks and list of cells.
Buffers series_buffers(const SeriesShape& shape, int group_size);

}  // namespace voxwarp
