// Separable filters, one axis at a time. A tile holds whole lines along that axis, so it needs no halo, and
// its voxels come out exactly as they do without tiles.
#include "filter_pass.h"
#include "objects.h"

namespace voxwarp::opencl {
namespace {

VolumePtr filter_whole(Device& device, DeviceVolume& volume, const Filter& filter) {
  Buffer current = volume.on_device().front();
  Index3 size = volume.grid().size;
  for (const int axis : filter.passes()) {
    const Index3 shape = seen_along(size, axis);
    size[axis] = filter.grid.size[axis];
    const Buffer next = device.buffer(product(size) * kFloatBytes);
    Pass(device, filter.axes[axis]).run(current, shape, size[axis], next);
    current = next;
  }
  return std::make_shared<DeviceVolume>(device, filter.grid, current);
}

VolumePtr filter_in_tiles(Device& device, DeviceVolume& volume, const Filter& filter,
                          std::int64_t tile_bytes) {
  const std::shared_ptr<const Image> source = volume.on_host();
  const std::int64_t tile = std::min(tile_bytes / kFloatBytes, source->grid.count());
  const Buffer in = device.buffer(tile * kFloatBytes);
  const Buffer out = device.buffer(tile * kFloatBytes);
  std::shared_ptr<Image> result;
  for (const int axis : filter.passes()) {
    const std::shared_ptr<const Image> from = result ? result : source;
    Grid grid = from->grid;
    grid.size[axis] = filter.grid.size[axis];
    if (!result || grid.size != from->grid.size) result = std::make_shared<Image>(grid);

    const Index3 shape = seen_along(from->grid.size, axis);
    const std::int64_t columns = std::min(shape[0], tile / shape[1]);
    const std::int64_t layers = tile / (columns * shape[1]);
    Pass pass(device, filter.axes[axis]);
    for (std::int64_t layer = 0; layer < shape[2]; layer += layers) {
      for (std::int64_t column = 0; column < shape[0]; column += columns) {
        Box box{{column, 0, layer},
                {std::min(columns, shape[0] - column), shape[1], std::min(layers, shape[2] - layer)}};
        device.write_box(in, from->voxels.data(), shape, box);
        pass.run(in, box.size, grid.size[axis], out);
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
