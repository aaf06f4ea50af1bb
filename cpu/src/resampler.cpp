#include <cmath>

#include "core/parallel.h"
#include "objects.h"

namespace voxwarp::cpu {
namespace {

/// Rows of one voxel would leave the vectors all but empty. A grid that has them is resampled with its axes
/// rotated, which keeps its voxels in their order.
bool is_one_voxel_wide(const Grid& grid) { return grid.dimension == 3 && grid.size[0] == 1; }

template <class Three>
Three rotated(const Three& values) {
  return {values[1], values[2], values[0]};
}

ResampleSpec with_long_rows(ResampleSpec spec) {
  Grid& grid = spec.grid;
  if (!is_one_voxel_wide(grid)) return spec;
  grid.size = rotated(grid.size);
  grid.spacing = rotated(grid.spacing);
  const Mat3 direction = grid.direction;
  grid.direction << direction.col(1), direction.col(2), direction.col(0);
  return spec;
}

/// The first plane of the support that is read a few rows after the first cell, at that support's leading
/// row.
std::uintptr_t address_ahead(const ResampleJob& job) {
  constexpr float kRowsAhead = 3;
  const int order = job.interpolation.spline_order();
  const portable::float4 step = job.layout->output.from_index.column[1] * kRowsAhead;
  // Unsigned numbers may wrap around.
  const auto whole = [&](int axis) { return static_cast<std::uintptr_t>(std::lrint(step[axis])); };
  const std::uintptr_t rows = whole(1) + (step[1] > 0 ? (order + 1) / 2 : -order / 2);
  const std::uintptr_t planes = job.dimension == 3 ? whole(2) - order / 2 : 0;
  return reinterpret_cast<std::uintptr_t>(job.moving.voxels) +
         sizeof(float) * (whole(0) + rows * job.moving.size[0] + planes * job.moving.plane);
}

class HostResampler : public Resampler {
 public:
  HostResampler(const Kernels& kernels, const ResampleSpec& spec, bool is_rotated)
      : kernels_(kernels),
        is_rotated_(is_rotated),
        moving_(spec.moving),
        layout_(spec),
        job_{&layout_,           spec.grid.dimension,
             spec.output,        moving_ ? VolumeView(*image_of(moving_)) : VolumeView(),
             spec.interpolation, spec.default_value,
             spec.inverse,       spec.grid.size[0]} {
    job_.ahead = address_ahead(job_);
    job_.window = spec.window;
  }

  void read(const Box& asked, float* values) override {
    constexpr std::int64_t kBandRows = 32;
    const Box region = is_rotated_ ? Box{rotated(asked.start), rotated(asked.size)} : asked;
    const std::int64_t row_floats = region.size[0] * channels_of(job_.output, job_.dimension);
    const std::int64_t rows = std::clamp<std::int64_t>(
        region.size[1] * region.size[2] / (4 * std::int64_t{thread_count()}), 1, kBandRows);
    // z runs fastest, so that a thread's next band reads mostly the voxels that its last one did.
    parallel_for(divide_up(region.size[1], rows) * region.size[2], [&](std::int64_t begin, std::int64_t end) {
      std::vector<float> scratch(scratch_floats(job_));
      for (std::int64_t task = begin; task < end; ++task) {
        const std::int64_t first = task / region.size[2] * rows;
        const std::int64_t z = task % region.size[2];
        for (std::int64_t y = first; y < std::min(first + rows, region.size[1]); ++y) {
          kernels_.resample_row(job_, {region.start[0], region.start[1] + y, region.start[2] + z},
                                region.size[0], scratch.data(),
                                values + (z * region.size[1] + y) * row_floats);
        }
      }
    });
  }

 private:
  const Kernels& kernels_;
  bool is_rotated_;
  VolumePtr moving_;
  ResampleLayout layout_;
  ResampleJob job_;
};

}  // namespace

std::unique_ptr<Resampler> make_resampler(const Kernels& kernels, const ResampleSpec& spec) {
  return std::make_unique<HostResampler>(kernels, with_long_rows(spec), is_one_voxel_wide(spec.grid));
}

}  // namespace voxwarp::cpu
