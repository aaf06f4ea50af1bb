#include <fmt/core.h>

#include <atomic>

#include "core/error.h"
#include "core/parallel.h"
#include "core/resample_layout.h"
#include "objects.h"

namespace voxwarp::opencl {
namespace {

/// As in kernels/resample.cl.
constexpr std::uint16_t kOutsideCode = 0xFFFE, kUnpackedCode = 0xFFFF;

/// What one code is worth. A device rounds the values of a window to this, which 16 bits then carry exactly.
/// A power of two keeps that arithmetic exact.
float code_step(const ResampleSpec& spec) {
  return spec.window ? std::ldexp(1.0F, std::ilogb(spec.window->limit) - 14) : 1;
}

/// The number of steps that code 0 stands for, if results are worth sending as 16-bit codes.
std::optional<float> packing_for(const ResampleSpec& spec, const Device& device) {
  if (spec.output != ResampleOutput::image || device.info().limits.unified_memory ||
      (size_of(spec.stored_as) > 2 && !spec.window))
    return std::nullopt;
  // A spline overshoots below 0, and the caller counts what it has to clip.
  return spec.stored_as == PixelType::uint16 ? -4096.0F : -32768.0F;
}

portable::float4 window_argument(const ResampleSpec& spec) {
  const std::optional<IntensityWindow>& window = spec.window;
  return window ? portable::make4(window->centre, window->scale, window->limit, code_step(spec))
                : portable::zero4();
}

/// In whole voxels, of an interpolator that weighs a box.
int widest_reach(const ResampleLayout& layout) {
  return static_cast<int>(
      std::ceil(std::max({layout.tap_reach[0], layout.tap_reach[1], layout.tap_reach[2]})));
}

class DeviceResampler : public Resampler {
 public:
  DeviceResampler(Device& device, const ResampleSpec& spec, const Plan& plan)
      : device_(device),
        moving_(spec.moving),
        tiled_(moving_ && plan.placement == Placement::tiled),
        split_(moving_ && !tiled_ && on(moving_).is_split()),
        channels_(channels_of(spec.output, spec.grid.dimension)),
        layout_(spec),
        reach_(spec.interpolation.spline_order() / 2 + 2 + widest_reach(layout_)),
        work_each_(1 + (spec.inverse ? 64 : 4) * layout_.mapping.work() + spec.interpolation.spline_order() +
                   std::pow(2 * widest_reach(layout_), spec.grid.dimension)),
        constants_{device.upload_one(layout_.output), device.upload_one(layout_.step_per_mm),
                   device.upload_one(layout_.inversion),
                   device.upload<portable::Step>(layout_.mapping.steps()),
                   send_points(device, layout_.mapping)},
        out_(device.buffer(output_buffer_bytes(
            spec.grid, spec.output, plan.placement == Placement::whole ? kOutputBuffer : plan.tile_bytes))),
        source_(device.buffer(tiled_ ? std::min(plan.tile_bytes, moving_->grid().count() * kFloatBytes) : 0)),
        kernel_(device.kernel(resample_program(device.target(), {spec.grid.dimension, spec.output,
                                                                 spec.interpolation, split_, spec.inverse}),
                              "resample")),
        volume_argument_(kernel_.bind(kFixedArguments, constants_[0], constants_[1], constants_[2],
                                      constants_[3], layout_.mapping.steps().size(), constants_[4],
                                      spec.default_value, window_argument(spec), layout_.tap_reach,
                                      layout_.tap_scale, out_)),
        size_(spec.grid.size),
        mirrored_bytes_(spec.output == ResampleOutput::displacement ? kFloat4Bytes : kFloatBytes),
        code_step_(code_step(spec)),
        default_value_(spec.default_value),
        least_packed_(tiled_ ? std::nullopt : packing_for(spec, device)) {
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

  void read_ahead(const Box& region) override {
    if (tiled_ || region.count() * channels_ * kFloatBytes > out_.bytes()) return;
    make(region);
    device_.flush();
  }

  void mirror(const std::shared_ptr<const void>& image_or_field) override {
    if (device_.info().limits.unified_memory && mirrored_bytes_ == kFloatBytes) return;  // An image is lent.
    mirror_ = device_.memory().take_unplanned(product(size_) * mirrored_bytes_);
    mirrored_ = image_or_field;
  }

 private:
  /// The arguments before this one change from tile to tile.
  static constexpr cl_uint kFixedArguments = 8;

  void make(const Box& tile) {
    kernel_.bind(2, to_int4(tile.start), to_int4(tile.size), least_packed_.has_value(),
                 least_packed_.value_or(0.0F), to_int4(size_, mirror_ ? 1 : 0), mirror_.value_or(out_));
    kernel_.run(tile.count(), work_each_);
    made_ = tile;
  }

  /// Widens a tile that came as codes. Returns false, and turns to floats for good, if one of them did not
  /// fit.
  bool read_packed(std::int64_t count, float* values) {
    if (std::ssize(codes_) < count) codes_ = HostArray<std::uint16_t>(count);
    device_.read(out_, codes_.data(), count * 2);
    std::atomic<bool> all_fit = true;
    const auto widen = [&, least = *least_packed_, step = code_step_, outside = default_value_](
                           std::int64_t begin, std::int64_t end) {
      const std::uint16_t* codes = codes_.data();
      std::uint16_t highest = 0;
      for (std::int64_t i = begin; i < end; ++i) {
        values[i] = codes[i] == kOutsideCode ? outside : (static_cast<float>(codes[i]) + least) * step;
        highest = std::max(highest, codes[i]);
      }
      if (highest == kUnpackedCode) all_fit = false;
    };
    parallel_for(count, widen);
    if (!all_fit) least_packed_.reset();
    return all_fit;
  }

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
    Box within = tile;
    for (int axis = 0; axis < 3; ++axis) within.start[axis] -= region.start[axis];
    if (least_packed_ && tile.size[0] != region.size[0]) least_packed_.reset();  // Codes come in whole rows.
    if (made_ != tile) make(tile);
    made_.reset();
    if (least_packed_) {
      float* first = values + (within.start[2] * region.size[1] + within.start[1]) * region.size[0];
      if (!read_packed(tile.count(), first)) return read_tile(tile, region, values);
    } else {
      within.start[0] *= channels_;
      within.size[0] *= channels_;
      device_.read_box(out_, values, {region.size[0] * channels_, region.size[1], region.size[2]}, within);
    }
    if (mirror_ && (voxels_read_ += tile.count()) == product(size_))
      device_.memory().remember(mirrored_, *mirror_);
  }

  Device& device_;
  VolumePtr moving_;
  std::shared_ptr<const Image> image_;
  bool tiled_, split_;
  std::int64_t channels_;
  ResampleLayout layout_;
  std::int64_t reach_;
  double work_each_;
  std::array<Buffer, 5> constants_;
  Buffer out_, source_;
  Kernel kernel_;
  cl_uint volume_argument_;
  Index3 size_;
  std::int64_t mirrored_bytes_;  ///< Of a voxel.
  float code_step_, default_value_;
  std::optional<float> least_packed_;
  HostArray<std::uint16_t> codes_;
  std::optional<Box> made_;  ///< What `out_` holds or is about to, if that has not been read.
  std::optional<Buffer> mirror_;
  std::shared_ptr<const void> mirrored_;
  std::int64_t voxels_read_ = 0;
};

}  // namespace

std::unique_ptr<Resampler> make_resampler(Device& device, const ResampleSpec& spec, const Plan& plan) {
  return std::make_unique<DeviceResampler>(device, spec, plan);
}

}  // namespace voxwarp::opencl
