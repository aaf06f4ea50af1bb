#include "core/parallel.h"
#include "objects.h"

namespace voxwarp::cpu {
namespace {

class HostResampler : public Resampler {
 public:
  HostResampler(const Kernels& kernels, const ResampleSpec& spec)
      : kernels_(kernels),
        moving_(spec.moving),
        layout_(spec),
        job_{&layout_,           spec.grid.dimension,
             spec.output,        moving_ ? VolumeView(*image_of(moving_)) : VolumeView(),
             spec.interpolation, spec.default_value,
             spec.inverse,       spec.grid.size[0]} {}

  void read(const Box& region, float* values) override {
    constexpr std::int64_t kBandRows = 32;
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
  VolumePtr moving_;
  ResampleLayout layout_;
  ResampleJob job_;
};

}  // namespace

std::unique_ptr<Resampler> make_resampler(const Kernels& kernels, const ResampleSpec& spec) {
  return std::make_unique<HostResampler>(kernels, spec);
}

}  // namespace voxwarp::cpu
