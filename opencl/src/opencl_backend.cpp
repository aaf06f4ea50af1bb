#include "core/algebra.h"
#include "objects.h"

namespace voxwarp::opencl {
namespace {

class OpenclBackend : public DeviceBackend {
 public:
  OpenclBackend(const DeviceInfo& info, const DeviceOptions& options) : device_(info, options) {}

  const DeviceInfo& info() const override { return device_.info(); }
  const DeviceCounts& counts() const override { return device_.counts(); }
  bool is_usable() const override { return !is_forked(); }

  void prepare(std::span<const ProgramVariant> programs) override { device_.programs().prepare(programs); }

  void allow(std::int64_t planned, std::int64_t budget) override { device_.memory().allow(planned, budget); }
  bool give_up_spares() override { return device_.memory().give_up_spares(); }
  void trim_spares(std::int64_t bytes) override { device_.memory().trim_spares(bytes); }
  void drain() noexcept override { device_.drain(); }

  void field_changed(const FieldPtr& field, std::optional<std::span<const std::int64_t>> offsets) override {
    offsets ? amend_mirror(device_, *field, *offsets) : device_.memory().forget(field.get());
  }

  VolumePtr hold(std::shared_ptr<const Image> image) override {
    return std::make_shared<DeviceVolume>(device_, std::move(image));
  }

  std::shared_ptr<const Image> fetch(const VolumePtr& volume) override { return on(volume).on_host(); }

  VolumePtr filter(const VolumePtr& volume, const Filter& filter, const Plan& plan) override {
    return apply_filter(device_, on(volume), filter, plan);
  }

  IntensityRange range(const VolumePtr& volume, const Mask* mask) override {
    return measure_range(device_, on(volume), mask);
  }

  std::unique_ptr<Resampler> resampler(const ResampleSpec& spec, const Plan& plan) override {
    return make_resampler(device_, spec, plan);
  }

  std::unique_ptr<RayCaster> ray_caster(const CasterShape& shape, std::shared_ptr<const Image> volume,
                                        const Plan& plan) override {
    return make_ray_caster(device_, shape, std::move(volume), plan);
  }

  std::unique_ptr<Iterate> iterate(const Checkpoint& start) override {
    auto iterate = std::make_unique<DeviceIterate>(device_, std::ssize(start.parameters));
    iterate->write(start);
    return iterate;
  }

  std::unique_ptr<Metric> metric(const MetricSpec& spec, Iterate& at) override {
    return make_metric(device_, spec, dynamic_cast<DeviceIterate&>(at));
  }

  std::unique_ptr<Metric> series_metric(const SeriesMetricSpec& spec, Iterate& at) override {
    return make_series_metric(device_, spec, dynamic_cast<DeviceIterate&>(at));
  }

  std::unique_ptr<Metric> rigidity(const RigiditySpec& spec, Iterate& at) override {
    return make_rigidity(device_, spec, dynamic_cast<DeviceIterate&>(at));
  }

  std::unique_ptr<Metric> sum(std::vector<WeightedMetric> terms, bool relative) override {
    return make_sum(device_, std::move(terms), relative);
  }

  std::unique_ptr<Descent> descent(const portable::DescentRule& rule, std::span<const float> inverse_scales,
                                   Metric& metric, Iterate& iterate) override {
    return make_descent(device_, rule, inverse_scales, dynamic_cast<DeviceMetric&>(metric),
                        dynamic_cast<DeviceIterate&>(iterate));
  }

  std::unique_ptr<Algebra> algebra(int dimension, const Index3& size) override {
    return make_algebra(device_, dimension, size);
  }

 private:
  Device device_;
};

}  // namespace

std::unique_ptr<DeviceBackend> make_backend(const DeviceInfo& device, const DeviceOptions& options) {
  return std::make_unique<OpenclBackend>(device, options);
}

}  // namespace voxwarp::opencl
