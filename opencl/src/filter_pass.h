// One axis of a separable filter.
#pragma once

#include "device.h"

namespace voxwarp::opencl {

/// An image seen from one axis: the voxels before it, along it, and after it.
inline Index3 seen_along(const Index3& size, int axis) {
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
    std::optional<Kernel>& made = kernels_[across ? 1 : 0];
    if (!made)
      made = device_.kernel(filter_program(device_.target()), across ? "filter_across" : "filter_along");
    Kernel& kernel = *made;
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
  AxisFilter filter_;
  std::int64_t outputs_;
  Buffer taps_;
  std::array<std::optional<Kernel>, 2> kernels_;
};

}  // namespace voxwarp::opencl
