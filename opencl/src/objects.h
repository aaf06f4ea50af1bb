// The device's side of the objects in core/backend.h.
#pragma once

#include "core/footprint.h"
#include "core/mapping.h"
#include "core/ray_caster.h"
#include "device.h"

namespace voxwarp::opencl {

/// An image that is on the host, on the device, or both. On the device, its rows may fill several buffers.
class DeviceVolume : public Volume {
 public:
  DeviceVolume(Device& device, std::shared_ptr<const Image> image);
  DeviceVolume(Device& device, Grid grid, Buffer voxels);

  const Grid& grid() const override { return grid_; }
  /// Uploads it, unless it is there.
  const std::vector<Buffer>& on_device();
  /// Downloads it, unless it is here.
  std::shared_ptr<const Image> on_host();
  bool is_split() { return on_device().size() > 1; }

  /// Binds it as VOLUME_ARGUMENTS of a program that was built with or without `split`.
  cl_uint bind(Kernel& kernel, cl_uint index, bool split);

 private:
  Device& device_;
  Grid grid_;
  std::shared_ptr<const Image> image_;
  std::vector<Buffer> parts_;
  std::int64_t rows_each_;
};

inline DeviceVolume& on(const VolumePtr& volume) { return dynamic_cast<DeviceVolume&>(*volume); }

inline Buffer upload_mask(Device& device, const Mask* mask) {
  return device.upload(mask != nullptr ? mask->words() : std::span<const std::uint32_t>());
}

/// The points of all steps, one after the other.
inline Buffer upload_points(Device& device, const Mapping& mapping) {
  const auto& steps = mapping.steps();
  Buffer buffer(device, steps.empty()
                            ? 0
                            : (steps.back().lattice.first + std::ssize(mapping.points(steps.size() - 1))) *
                                  kFloat4Bytes);
  for (std::size_t step = 0; step < steps.size(); ++step) {
    device.write(buffer, mapping.points(step).data(), std::ssize(mapping.points(step)) * kFloat4Bytes,
                 steps[step].lattice.first * kFloat4Bytes);
  }
  return buffer;
}

/// The floats before the vectors in an iterate's buffer and in a metric's: HEADER in kernels/group.cl.
constexpr std::int64_t kHeaderFloats = 8;

class DeviceIterate : public Iterate {
 public:
  DeviceIterate(Device& device, std::int64_t floats);
  void write(const Checkpoint& checkpoint) override;

  Checkpoint read() override;

  const std::int64_t size;
  const Buffer buffer;

 private:
  Device& device_;
};

class DeviceMetric : public Metric {
 public:
  /// `summed` counts the metrics of a sum.
  DeviceMetric(Device& device, std::int64_t floats, std::int64_t summed = 0);
  Evaluation read() override;

  const std::int64_t size;
  const Buffer result;
  const std::int64_t term_count;
  const Buffer terms;  ///< Their outcomes. A metric that is no sum is its own only term.

 private:
  Device& device_;
};

IntensityRange measure_range(Device& device, DeviceVolume& volume, const Mask* mask);
VolumePtr apply_filter(Device& device, DeviceVolume& volume, const Filter& filter, const Plan& plan);
std::unique_ptr<Resampler> make_resampler(Device& device, const ResampleSpec& spec, const Plan& plan);
std::unique_ptr<RayCaster> make_ray_caster(Device& device, const CasterShape& shape,
                                           std::shared_ptr<const Image> volume, const Plan& plan);
std::unique_ptr<Metric> make_metric(Device& device, const MetricSpec& spec, const DeviceIterate& at);
std::unique_ptr<Metric> make_series_metric(Device& device, const SeriesMetricSpec& spec,
                                           const DeviceIterate& at);
std::unique_ptr<Metric> make_rigidity(Device& device, const RigiditySpec& spec, const DeviceIterate& at);
std::unique_ptr<Metric> make_sum(Device& device, std::vector<WeightedMetric> terms, bool relative);
std::unique_ptr<Descent> make_descent(Device& device, const portable::DescentRule& rule,
                                      std::span<const float> inverse_scales, const DeviceMetric& metric,
                                      const DeviceIterate& iterate);
std::unique_ptr<Algebra> make_algebra(Device& device, int dimension, const Index3& size);

}  // namespace voxwarp::opencl
