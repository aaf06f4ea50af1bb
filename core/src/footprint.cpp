#include "core/footprint.h"

#include "core/mapping.h"
#include "core/portable/metric.h"
#include "core/portable/rigidity.h"
#include "core/ray_caster.h"

namespace voxwarp {
namespace {

/// Covers an object's constants, headers and placeholders.
constexpr std::int64_t kSmallParts = 4096;
/// Smaller tiles would spend their time on launches and halos.
constexpr std::int64_t kSmallestTile = std::int64_t{256} << 10;

}  // namespace

MetricSizes::MetricSizes(const MetricShape& shape, int group_size) {
  // Enough to fill a large GPU, in a few megabytes. It does not depend on the device, so neither do the sums.
  const std::int64_t most = shape.bending == portable::kNoBending ? 1 << 17 : 1 << 15;
  const std::int64_t cells = std::int64_t{shape.fixed_bins} * (shape.moving_bins + 3);
  chunk = std::clamp<std::int64_t>(shape.samples, 1, most);
  adjoints = chunk * portable::adjoint_count(shape.bending, shape.dimension) * kFloat4Bytes;
  slots = divide_up(chunk, std::max(group_size, 1)) * 3 * kFloat4Bytes;
  histogram = 2 * cells * kFloatBytes;
  table = (cells + shape.fixed_bins + shape.moving_bins + 3) * kFloatBytes;
  accumulator = shape.spline ? shape.parameters * kFloatBytes : 0;
}

Buffers metric_buffers(const MetricShape& shape, int group_size) {
  const MetricSizes sizes(shape, group_size);
  Buffers buffers;
  buffers.add(sizes.chunk * kFloat4Bytes, 2);
  buffers.add(sizes.accumulator, 2);
  for (const std::int64_t bytes : {sizes.chunk * kFloatBytes, sizes.adjoints, sizes.slots, sizes.histogram,
                                   sizes.table, shape.parameters * kFloatBytes + kSmallParts}) {
    buffers.add(bytes);
  }
  return buffers;
}

Buffers rigidity_buffers(const Link& spline, const Image* moving, int group_size) {
  const Grid& lattice = std::get<SplineLink>(spline.shape).lattice;
  Buffers buffers;
  buffers.add(lattice.count() * kFloatBytes);
  buffers.add(lattice.count() * portable::rigidity_adjoints(lattice.dimension) * kFloat4Bytes);
  buffers.add(divide_up(lattice.count(), std::max(group_size, 1)) * 3 * kFloat4Bytes);
  buffers.add(moving != nullptr ? moving->grid.count() * kFloatBytes : 0);
  buffers.add(resident_size(spline) * kFloatBytes + kSmallParts);
  return buffers;
}

Buffers descent_buffers(std::int64_t parameters, int sums, std::int64_t terms) {
  Buffers buffers;
  buffers.add(portable::kRememberedSteps * (1 + terms) * kFloat4Bytes);
  buffers.add(2 * parameters * kFloatBytes + kSmallParts);
  buffers.add(parameters * kFloatBytes + parameters / 2 + kSmallParts,
              1 + sums);  // A vector, and its pieces' sums.
  return buffers;
}

Buffers chain_buffers(const Chain& chain) {
  std::int64_t points = 0;
  for (const Link& link : chain) points += point_count(link) * kFloat4Bytes;
  Buffers buffers;
  buffers.add(points);
  buffers.add(std::ssize(chain) * std::int64_t{sizeof(portable::Step)});
  return buffers;
}

std::int64_t mask_bytes(const Grid& grid) {
  return Mask::words_per_row(grid) * grid.size[1] * grid.size[2] * 4;
}

void allow_for_filter(const Grid& input, const Filter& filter, Buffers& scratch, Footprint& footprint) {
  // Each pass holds its input and its output. The first input and the last output are counted elsewhere.
  const std::int64_t result = filter.grid.count() * kFloatBytes;
  Index3 size = input.size;
  std::int64_t held = 0;
  for (const int axis : filter.passes()) {
    footprint.smallest_tile = std::max({footprint.smallest_tile, kSmallestTile, size[axis] * kFloatBytes});
    size[axis] = filter.grid.size[axis];
    const std::int64_t made = product(size) * kFloatBytes;
    scratch = {std::max(scratch.total, held + made - result), std::max(scratch.largest, made)};
    held = made;
  }
}

std::int64_t output_buffer_bytes(const Grid& grid, ResampleOutput output, std::int64_t at_most) {
  return std::min(at_most, grid.count() * channels_of(output, grid.dimension) * kFloatBytes);
}

Footprint resample_footprint(const ResampleShape& shape) {
  if (shape.casts_rays) {
    Footprint footprint;
    for (int channel = 0; channel < shape.channels; ++channel)
      CasterShape{*shape.moving, shape.grid.size[0] * shape.grid.size[1]}.add_to(footprint, 1,
                                                                                 shape.channels);
    return footprint;
  }
  // A tile needs a bound on where it is sent.
  const bool bounded =
      !shape.inverse && std::none_of(shape.chain.begin(), shape.chain.end(), is_a<KernelLink>);
  Footprint footprint{.images_tile = shape.channels == 1 && (bounded || !shape.moving),
                      .smallest_tile = kSmallestTile};
  for (int channel = 0; channel < shape.channels; ++channel) {
    footprint.fixed.add(chain_buffers(shape.chain));
    footprint.fixed.add(kSmallParts);
    if (shape.moving) footprint.images.push_back(shape.moving->size);
  }
  if (shape.channels > 1) {
    footprint.fixed.add(output_buffer_bytes(shape.grid, shape.output, kOutputBuffer), shape.channels);
  } else {
    footprint.untiled.add(output_buffer_bytes(shape.grid, shape.output, kOutputBuffer));
  }
  if (const int order = shape.interpolation.spline_order(); shape.moving && order > 1) {
    Buffers scratch;
    allow_for_filter(*shape.moving, spline_prefilter(*shape.moving, order), scratch, footprint);
    scratch.add(shape.moving->count() * kFloatBytes);
    // The original and the scratch are gone before the output buffer comes.
    footprint.untiled = {std::max(scratch.total, footprint.untiled.total),
                         std::max(scratch.largest, footprint.untiled.largest)};
  }
  return footprint;
}

}  // namespace voxwarp
