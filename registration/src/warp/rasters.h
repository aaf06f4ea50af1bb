// Filtering and resampling of whole host images, on whichever back end the planner allows.
#pragma once

#include "core/parallel.h"
#include "run/context.h"

namespace voxwarp {

/// Cut at three sigmas.
AxisFilter gaussian(double sigma);

/// The same filter along each axis that has more than one voxel.
Filter on_each_axis(const AxisFilter& filter, const Grid& from, const Grid& to);

inline Index3 voxel_at_offset(const Index3& size, std::int64_t at) {
  return {at % size[0], at / size[0] % size[1], at / size[0] / size[1]};
}

/// Calls `work(offset)` for each voxel, on several threads.
template <class Work>
void for_each_offset(const Grid& grid, Work work) {
  parallel_for(grid.size[1] * grid.size[2], [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t at = begin * grid.size[0]; at < end * grid.size[0]; ++at) work(at);
  });
}

std::shared_ptr<Image> filled(const Grid& grid, float value);

/// Blurs and keeps one voxel in several, so that the spacing comes as near `spacing` as it can from below.
Filter shrinking_to(const Grid& grid, double spacing);

ImagePtr filtered(const ImagePtr& image, const Filter& filter, const std::string& name, RunContext& context);

/// Runs a job whose image will not be warped again.
void warp_into(const WarpJob& job, VoxelSink& sink, RunContext& context);

std::shared_ptr<Image> resampled(const ImagePtr& image, const Chain& chain, const Grid& grid, int order,
                                 float outside, const std::string& name, RunContext& context);

/// The same through a window, as ResampleSpec describes it. A device keeps its copy of the result.
ImagePtr resampled_in_window(const ImagePtr& image, const Chain& chain, const Grid& grid, int order,
                             const IntensityWindow& window, float outside, const std::string& name,
                             RunContext& context);

/// Linear interpolation that holds the edge.
inline float read_linear(const Image& image, float x, float y, float z) {
  const Index3& size = image.grid.size;
  const float at[3] = {x, y, z};
  float t[3];
  std::int64_t next[3], offset = 0, stride = 1;
  for (int axis = 0; axis < 3; stride *= size[axis++]) {
    const float held = at[axis] > 0 ? std::min(at[axis], static_cast<float>(size[axis] - 1)) : 0;
    const auto first = static_cast<std::int64_t>(held);
    t[axis] = held - static_cast<float>(first);
    next[axis] = first + 1 < size[axis] ? stride : 0;
    offset += first * stride;
  }
  const auto row = [&](const float* v) { return v[0] + (v[next[0]] - v[0]) * t[0]; };
  const auto plane = [&](const float* v) { return row(v) + (row(v + next[1]) - row(v)) * t[1]; };
  const float lower = plane(&image.voxels[offset]);
  return next[2] == 0 ? lower : lower + (plane(&image.voxels[offset + next[2]]) - lower) * t[2];
}

}  // namespace voxwarp
