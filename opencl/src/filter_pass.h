// One axis of a separable filter.
#pragma once

#include "device.h"

namespace voxwarp::opencl {

/// An image seen from one axis: the voxels before it, along it, and after it.
inline Index3 seen_along(const Index3& size, int axis) {
  const std::int64_t inner = axis == 0 ? 1 : axis == 1 ? size[0] : size[0] * size[1];
  return {inner, size[axis], product(size) / (inner * size[axis])};
}

/// The kernels of kernels/filter.cl for one set of taps.
class Pass {
 public:
  Pass(Device& device, const AxisFilter& filter);

  /// `shape` is that of the input, as seen_along() gives it.
  void run(const Buffer& in, const Index3& shape, std::int64_t outputs, const Buffer& out);

  /// Whether run_on_planes() can be used.
  bool suits_planes() const;
  /// Along y and x in one launch. `size` is the width, the height and the number of planes.
  void run_on_planes(const Buffer& in, const Index3& size, const Buffer& out);

  /// The first tap's offset, the stride, the number of taps, and whether edges are mirrored.
  cl_int4 fields() const;
  /// With Target::filter_run() - 1 zeros before and after them.
  const Buffer& padded_taps() const { return taps_; }

 private:
  Kernel& bound(const char* name, const Buffer& in, const Index3& shape, std::int64_t outputs,
                const Buffer& out);

  Device& device_;
  AxisFilter filter_;
  Buffer taps_;
  std::map<std::string_view, Kernel> kernels_;
};

}  // namespace voxwarp::opencl
