#include <fmt/core.h>

#include "core/error.h"
#include "core/resample_layout.h"
#include "objects.h"

namespace voxwarp::opencl {
namespace {

class DeviceResampler : public Resampler {
 public:
  DeviceResampler(Device& device, const ResampleSpec& spec, const Plan& plan)
      : device_(device),
        moving_(spec.moving),
        tiled_(moving_ && plan.placement == Placement::tiled),
        split_(moving_ && !tiled_ && on(moving_).is_split()),
        channels_(channels_of(spec.output, spec.grid.dimension)),
        reach_(spec.interpolation.spline_order() / 2 + 2),
        layout_(spec),
        work_each_(1 + (spec.inverse ? 64 : 4) * layout_.mapping.work() + spec.interpolation.spline_order()),
        constants_{device.upload_one(layout_.output), device.upload_one(layout_.step_per_mm),
                   device.upload_one(layout_.inversion),
                   device.upload<portable::Step>(layout_.mapping.steps()),
                   upload_points(device, layout_.mapping)},
        out_(device,
             output_buffer_bytes(spec.grid, spec.output,
                                 plan.placement == Placement::whole ? kOutputBuffer : plan.tile_bytes)),
        source_(device, tiled_ ? std::min(plan.tile_bytes, moving_->grid().count() * kFloatBytes) : 0),
        kernel_(device.kernel(
            resample_program(device.target(), {spec.grid.dimension, spec.output, spec.interpolation, split_,
                                               layout_.mapping.has_only_splines(), spec.inverse}),
            "resample")),
        volume_argument_(kernel_.bind(4, constants_[0], constants_[1], constants_[2], constants_[3],
                                      layout_.mapping.steps().size(), constants_[4], spec.default_value,
                                      out_)) {
    if (tiled_) {
      image_ = on(moving_).on_host();
    } else if (moving_) {
      on(moving_).bind(kernel_, volume_argument_, split_);
    } else {
      bind_source({}, {});
    }
  }

  void read(const Box& region, float* values) override {
    if (tiled_) return read_tile(region, region, values);
    for (Box slab : slabs_of(region.size, out_.bytes() / (channels_ * kFloatBytes))) {
      for (int axis = 0; axis < 3; ++axis) slab.start[axis] += region.start[axis];
      read_tile(slab, region, values);
    }
  }

 private:
  void bind_source(const Index3& size, const Box& held) {
    kernel_.bind(volume_argument_, to_int4(size), to_int4(held.start), to_int4(held.size), source_);
  }

  /// The moving voxels that a tile can read, with the halo that its interpolator needs.
  Box source_of(const Box& tile) const {
    const Grid& grid = moving_->grid();
    const Bounds bounds = layout_.mapping.bound(tile, grid.point_to_index());
    Box source;
    for (int axis = 0; axis < 3; ++axis) {
      const auto length = static_cast<double>(grid.size[axis]);
      if (!(bounds.upper[axis] > -2 && bounds.lower[axis] < length + 1)) return {};
      const auto voxel = [&](double at) {
        return static_cast<std::int64_t>(std::clamp(at, 0.0, length - 1));
      };
      source.start[axis] = std::max<std::int64_t>(0, voxel(bounds.lower[axis]) - reach_);
      source.size[axis] =
          std::min(grid.size[axis], voxel(bounds.upper[axis]) + reach_ + 1) - source.start[axis];
    }
    return source;
  }

  void read_tile(const Box& tile, const Box& region, float* values) {
    const Box source = tiled_ ? source_of(tile) : Box{};
    if (tile.count() * channels_ * kFloatBytes > out_.bytes() ||
        source.count() * kFloatBytes > source_.bytes()) {
      if (tile.count() == 1) {
        throw DeviceMemoryError(
            fmt::format("the transform spreads one tile over {}", format_bytes(source.count() * kFloatBytes)),
            0);
      }
      for (const Box& half : halve(tile)) read_tile(half, region, values);
      return;
    }
    if (tiled_) {
      if (!source.empty()) device_.write_box(source_, image_->voxels.data(), image_->grid.size, source);
      bind_source(image_->grid.size, source);
    }
    kernel_.bind(2, to_int4(tile.start), to_int4(tile.size));
    kernel_.run(tile.count(), work_each_);
    Box within = tile;
    for (int axis = 0; axis < 3; ++axis) within.start[axis] -= region.start[axis];
    within.start[0] *= channels_;
    within.size[0] *= channels_;
    device_.read_box(out_, values, {region.size[0] * channels_, region.size[1], region.size[2]}, within);
  }

  Device& device_;
  VolumePtr moving_;
  std::shared_ptr<const Image> image_;
  bool tiled_, split_;
  std::int64_t channels_, reach_;
  ResampleLayout layout_;
  double work_each_;
  std::array<Buffer, 5> constants_;
  Buffer out_, source_;
  Kernel kernel_;
  cl_uint volume_argument_;
};

}  // namespace

std::unique_ptr<Resampler> make_resampler(Device& device, const ResampleSpec& spec, const Plan& plan) {
  return std::make_unique<DeviceResampler>(device, spec, plan);
}

}  // namespace voxwarp::opencl
