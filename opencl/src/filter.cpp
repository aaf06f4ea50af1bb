// Separable filters, one axis at a time. A tile holds whole lines along that axis, so it needs no halo, and
// its voxels come out exactly as they do without tiles.
#include "objects.h"

namespace voxwarp::opencl {
namespace {

/// An image seen from one axis: the voxels before it, along it, and after it.
Index3 seen_along(const Index3& size, int axis) {
  const std::int64_t inner = axis == 0 ? 1 : axis == 1 ? size[0] : size[0] * size[1];
  return {inner, size[axis], product(size) / (inner * size[axis])};
}

class Pass {
 public:
  Pass(Device& device, const AxisFilter& filter, std::int64_t outputs)
      : device_(device), filter_(filter), outputs_(outputs), taps_(device.upload<float>(filter.taps)) {}

  void run(const Buffer& in, const Index3& shape, const Buffer& out) {
    const std::int64_t width = device_.target().filter_width();
    const bool across = shape[0] >= width;
    Kernel kernel =
        device_.kernel(filter_program(device_.target()), across ? "filter_across" : "filter_along");
    const auto taps = std::ssize(filter_.taps);
    kernel.bind(2, to_int4({filter_.first, filter_.stride, taps}, filter_.edge == Edge::mirror ? 1 : 0),
                taps_, shape[1], outputs_, shape[0], in, out);
    const std::int64_t spans =
        across ? divide_up(shape[0], width) * outputs_ : divide_up(outputs_, width) * shape[0];
    const bool gathers = !across && (filter_.stride > 1 || shape[0] > 1);
    kernel.run(spans * shape[2], static_cast<double>(taps + 4) * (gathers ? 1 : 0.25));
  }

 private:
  Device& device_;
  const AxisFilter& filter_;
  std::int64_t outputs_;
  Buffer taps_;
};

VolumePtr filter_whole(Device& device, DeviceVolume& volume, const Filter& filter) {
  Buffer current = volume.on_device().front();
  Index3 size = volume.grid().size;
  for (const int axis : filter.passes()) {
    const Index3 shape = seen_along(size, axis);
    size[axis] = filter.grid.size[axis];
    const Buffer next(device, product(size) * kFloatBytes);
    Pass pass(device, filter.axes[axis], size[axis]);
    pass.run(current, shape, next);
    device.finish();  // A buffer that is released keeps its memory until the work on it has ended.
    current = next;
  }
  return std::make_shared<DeviceVolume>(device, filter.grid, current);
}

VolumePtr filter_in_tiles(Device& device, DeviceVolume& volume, const Filter& filter,
                          std::int64_t tile_bytes) {
  const std::shared_ptr<const Image> source = volume.on_host();
  const std::int64_t tile = std::min(tile_bytes / kFloatBytes, source->grid.count());
  const Buffer in(device, tile * kFloatBytes);
  const Buffer out(device, tile * kFloatBytes);
  std::shared_ptr<Image> result;
  for (const int axis : filter.passes()) {
    const std::shared_ptr<const Image> from = result ? result : source;
    Grid grid = from->grid;
    grid.size[axis] = filter.grid.size[axis];
    if (!result || grid.size != from->grid.size) result = std::make_shared<Image>(grid);

    const Index3 shape = seen_along(from->grid.size, axis);
    const std::int64_t columns = std::min(shape[0], tile / shape[1]);
    const std::int64_t layers = tile / (columns * shape[1]);
    Pass pass(device, filter.axes[axis], grid.size[axis]);
    for (std::int64_t layer = 0; layer < shape[2]; layer += layers) {
      for (std::int64_t column = 0; column < shape[0]; column += columns) {
        Box box{{column, 0, layer},
                {std::min(columns, shape[0] - column), shape[1], std::min(layers, shape[2] - layer)}};
        device.write_box(in, from->voxels.data(), shape, box);
        pass.run(in, box.size, out);
        box.size[1] = grid.size[axis];
        device.read_box(out, result->voxels.data(), seen_along(grid.size, axis), box);
      }
    }
  }
  result->grid = filter.grid;
  return std::make_shared<DeviceVolume>(device, result);
}

}  // namespace

VolumePtr apply_filter(Device& device, DeviceVolume& volume, const Filter& filter, const Plan& plan) {
  return plan.placement == Placement::whole ? filter_whole(device, volume, filter)
                                            : filter_in_tiles(device, volume, filter, plan.tile_bytes);
}

}  // namespace voxwarp::opencl
