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
             spec.interpolation, spec.default_value} {}

  void read(const Box& region, float* values) override {
    const std::int64_t row_floats = region.size[0] * channels_of(job_.output, job_.dimension);
    parallel_for(region.size[1] * region.size[2], [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t row = begin; row < end; ++row) {
        const Index3 start{region.start[0], region.start[1] + row % region.size[1],
                           region.start[2] + row / region.size[1]};
        kernels_.resample_row(job_, start, region.size[0], values + row * row_floats);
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
