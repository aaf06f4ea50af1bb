// What each operation needs on a device, from sizes alone. The OpenCL back end allocates by these figures.
#pragma once

#include "core/backend.h"

namespace voxwarp {

/// OpenCL has no empty buffers.
constexpr std::int64_t kSmallestBuffer = 64;
/// The partial results of an intensity range that are read at once.
constexpr std::int64_t kRangeGroups = 1024;
/// The most that a resampler without tiles makes between two reads.
constexpr std::int64_t kOutputBuffer = std::int64_t{16} << 20;

struct MetricShape {
  int dimension = 3;
  std::int64_t samples = 0;
  std::int64_t parameters = 0;  ///< In the resident layout.
  bool spline = false;
  int bending = 0;  ///< As in portable/metric.h.
  int fixed_bins = 0;
  int moving_bins = 0;
};

/// The working buffers of a metric, in bytes.
struct MetricSizes {
  MetricSizes(const MetricShape& shape, int group_size);

  std::int64_t chunk;  ///< The samples that are held at once.
  std::int64_t adjoints, slots, histogram, table, accumulator;
};

/// A metric's own buffers, apart from its masks, list of cells and earlier links.
Buffers metric_buffers(const MetricShape& shape, int group_size);
Buffers rigidity_buffers(const Link& spline, const Image* moving, int group_size);
/// An iterate, a descent, and `sums` weighted sums of `terms` metrics.
Buffers descent_buffers(std::int64_t parameters, int sums, std::int64_t terms);
Buffers chain_buffers(const Chain& chain);
std::int64_t mask_bytes(const Grid& grid);

/// Adds what a filter needs besides its input and its result. Filters run one at a time, so the largest
/// counts.
void allow_for_filter(const Grid& input, const Filter& filter, Buffers& scratch, Footprint& footprint);

std::int64_t output_buffer_bytes(const Grid& grid, ResampleOutput output, std::int64_t at_most);

/// A resampling, as far as its cost goes.
struct ResampleShape {
  Grid grid;
  Chain chain;
  ResampleOutput output = ResampleOutput::image;
  std::optional<Grid> moving;
  Interpolation interpolation;
  int channels = 1;  ///< Of `moving`. Each has a resampler of its own.
  bool inverse = false;
  bool casts_rays = false;  ///< Each plane of `grid` is a detector.
};

/// Prefiltering `moving`, if there is one, and resampling onto `grid`.
Footprint resample_footprint(const ResampleShape& shape);

}  // namespace voxwarp
