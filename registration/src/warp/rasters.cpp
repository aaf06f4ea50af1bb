#include "warp/rasters.h"

#include <cmath>
#include <numeric>

#include "warp/warp.h"

namespace voxwarp {
namespace {

WarpJob float_warp(const ImagePtr& image, const Chain& chain, const Grid& grid, int order, float outside,
                   const std::string& name) {
  const Interpolation how{order == 1 ? InterpolatorKind::linear : InterpolatorKind::spline, order};
  return {name, grid, chain, ResampleOutput::image, image, {how, outside, PixelType::float32}};
}

std::shared_ptr<Image> warped_image(const WarpJob& job, bool stays_unchanged, RunContext& context) {
  struct Sink : VoxelSink {
    void append(std::span<const std::byte> /*rows*/) override {}
    std::byte* memory() override { return reinterpret_cast<std::byte*>(result->voxels.data()); }
    std::shared_ptr<const void> keeper() override { return kept; }
    std::shared_ptr<Image> result, kept;
  } sink;
  sink.result = std::make_shared<Image>(job.grid);
  if (stays_unchanged) sink.kept = sink.result;
  warp_into(job, sink, context);
  return sink.result;
}

}  // namespace

AxisFilter gaussian(double sigma) {
  const int reach = static_cast<int>(std::lround(3 * sigma));
  AxisFilter filter{{}, -reach};
  for (int offset = -reach; offset <= reach; ++offset)
    filter.taps.push_back(offset == 0 ? 1 : static_cast<float>(std::exp(-0.5 * std::pow(offset / sigma, 2))));
  const float sum = std::accumulate(filter.taps.begin(), filter.taps.end(), 0.0F);
  for (float& tap : filter.taps) tap /= sum;
  return filter;
}

Filter on_each_axis(const AxisFilter& filter, const Grid& from, const Grid& to) {
  return {{filter, filter, from.size[2] > 1 ? filter : AxisFilter{}}, to};
}

std::shared_ptr<Image> filled(const Grid& grid, float value) {
  auto image = std::make_shared<Image>(grid);
  for_each_offset(grid, [&](std::int64_t at) { image->voxels[at] = value; });
  return image;
}

Filter shrinking_to(const Grid& grid, double spacing) {
  Filter filter{{}, grid};
  ContinuousIndex first;
  for (int axis = 0; axis < grid.dimension; ++axis) {
    const double ratio = std::min(spacing / grid.spacing[axis] * 1.001, static_cast<double>(grid.size[axis]));
    if (ratio < 1.3) continue;
    const auto stride = static_cast<std::int64_t>(ratio);
    const std::int64_t kept = divide_up(grid.size[axis], stride);
    first.voxels[axis] = static_cast<double>(grid.size[axis] - 1 - (kept - 1) * stride) / 2;
    filter.axes[axis] = subsampled(gaussian(0.45 * std::sqrt(ratio * ratio - 1)), first.voxels[axis],
                                   static_cast<int>(stride));
    filter.grid.size[axis] = kept;
    filter.grid.spacing[axis] *= static_cast<double>(stride);
  }
  filter.grid.origin = grid.to_point(first);
  return filter;
}

ImagePtr filtered(const ImagePtr& image, const Filter& filter, const std::string& name, RunContext& context) {
  if (filter.is_identity() && filter.grid.size == image->grid.size) return image;
  const auto footprint = [&](int) {
    Footprint needed{.images = {filter.grid.size}, .images_tile = true};
    Buffers scratch;
    needed.untiled.add(image->grid.count() * kFloatBytes);
    allow_for_filter(image->grid, filter, scratch, needed);
    needed.untiled.add(scratch);
    return needed;
  };
  ImagePtr result;
  context.dispatcher.forget_volumes();
  context.dispatcher.run(name, footprint, [&](const Executor& executor) {
    result =
        executor.backend.fetch(executor.backend.filter(executor.backend.hold(image), filter, executor.plan));
  });
  return result;
}

void warp_into(const WarpJob& job, VoxelSink& sink, RunContext& context) {
  run_warp(job, sink, context);

  context.dispatcher.kept().follow_moving({});
}

std::shared_ptr<Image> resampled(const ImagePtr& image, const Chain& chain, const Grid& grid, int order,
                                 float outside, const std::string& name, RunContext& context) {
  return warped_image(float_warp(image, chain, grid, order, outside, name), false, context);
}

ImagePtr resampled_in_window(const ImagePtr& image, const Chain& chain, const Grid& grid, int order,
                             const IntensityWindow& window, float outside, const std::string& name,
                             RunContext& context) {
  WarpJob job = float_warp(image, chain, grid, order, outside, name);
  job.window = window;
  return warped_image(job, true, context);
}

}  // namespace voxwarp
