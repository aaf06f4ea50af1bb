// The CPU's side of the objects in core/backend.h.
#pragma once

#include <algorithm>

#include "core/ray_caster.h"
#include "kernels.h"

namespace voxwarp::cpu {

class HostVolume : public Volume {
 public:
  explicit HostVolume(std::shared_ptr<const Image> held) : image(std::move(held)) {}
  const Grid& grid() const override { return image->grid; }

  const std::shared_ptr<const Image> image;
};

inline const std::shared_ptr<const Image>& image_of(const VolumePtr& volume) {
  return dynamic_cast<const HostVolume&>(*volume).image;
}

/// Parameters or a gradient, followed by zeros up to a whole number of cache lines.
class PaddedVector {
 public:
  explicit PaddedVector(std::size_t size) : size_(size), values_((size + 15) / 16 * 16) { clear(); }

  float* data() { return values_.data(); }
  const float* data() const { return values_.data(); }
  std::size_t size() const { return size_; }
  std::size_t padded_size() const { return values_.size(); }
  void clear() { std::fill_n(data(), padded_size(), 0.0F); }
  void assign(std::span<const float> values) {
    clear();
    std::copy(values.begin(), values.end(), data());
  }
  std::vector<float> copy() const { return {data(), data() + size_}; }

 private:
  std::size_t size_;
  HostArray<float> values_;
};

class HostIterate : public Iterate {
 public:
  explicit HostIterate(std::size_t size) : parameters(size), last_gradient(size) {}

  void write(const Checkpoint& checkpoint) override {
    state = checkpoint.state;
    parameters.assign(checkpoint.parameters);
    last_gradient.assign(checkpoint.last_gradient);
  }

  Checkpoint read() override { return {state, parameters.copy(), last_gradient.copy()}; }

  portable::DescentState state{};
  PaddedVector parameters;
  PaddedVector last_gradient;
};

/// The CPU has no queue: enqueue() computes at once.
class HostMetric : public Metric {
 public:
  explicit HostMetric(std::size_t size) : gradient(size) {}
  Evaluation read() override { return {outcome, gradient.copy(), terms()}; }
  virtual std::vector<portable::Outcome> terms() const { return {outcome}; }

  portable::Outcome outcome{};
  PaddedVector gradient;
};

/// The part of [0, count) that falls to one of several equal shares.
struct Share {
  Share(std::int64_t count, int share, int shares)
      : begin(count * share / shares), end(count * (share + 1) / shares) {}
  std::int64_t begin, end;
};

/// `result` may be `image` if the filter keeps the size.
void apply_filter(const Kernels& kernels, const Image& image, const Filter& filter, Image& result);
std::unique_ptr<Resampler> make_resampler(const Kernels& kernels, const ResampleSpec& spec);
std::unique_ptr<RayCaster> make_ray_caster(const Kernels& kernels, const CasterShape& shape,
                                           std::shared_ptr<const Image> volume);
std::unique_ptr<Metric> make_metric(const Kernels& kernels, const MetricSpec& spec, const HostIterate& at);
std::unique_ptr<Metric> make_series_metric(const Kernels& kernels, const SeriesMetricSpec& spec,
                                           const HostIterate& at);
std::unique_ptr<Metric> make_rigidity(const Kernels& kernels, const RigiditySpec& spec,
                                      const HostIterate& at);
std::unique_ptr<Metric> make_sum(std::vector<WeightedMetric> terms, bool relative);
std::unique_ptr<Descent> make_descent(const Kernels& kernels, const portable::DescentRule& rule,
                                      std::span<const float> inverse_scales, const HostMetric& metric,
                                      HostIterate& iterate);
std::unique_ptr<Algebra> make_algebra(const std::string& instruction_set, int dimension, const Index3& size);

}  // namespace voxwarp::cpu
