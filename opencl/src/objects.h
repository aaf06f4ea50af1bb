// The device's side of the objects in core/backend.h.
#pragma once

#include "core/footprint.h"
#include "core/mapping.h"
#include "core/ray_caster.h"
#include "voxel_transfer.h"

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

/// STEP_ARGUMENTS of kernels/step.cl: what a kernel needs to take a step of descent.
struct StepArguments {
  /// Returns the position after them.
  cl_uint bind(Kernel& kernel, cl_uint index) const {
    return kernel.bind(index, rule, scaled, scales, piece_sums, history);
  }

  Buffer rule;
  bool scaled;
  Buffer scales, piece_sums, history;
};

class DeviceMetric : public Metric {
 public:
  /// `summed` counts the metrics of a sum.
  DeviceMetric(Device& device, std::int64_t floats, std::int64_t summed = 0);
  Evaluation read() override;

  /// Queues `count` iterations in which the metric's own launches take the steps, if it can do so. The state
  /// is then yet to be advanced past the last of them.
  virtual bool enqueue_with_steps(const StepArguments& /*arguments*/, int /*count*/) { return false; }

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
