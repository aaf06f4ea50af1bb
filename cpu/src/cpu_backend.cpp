#include "cpu/cpu_backend.h"

#include "core/algebra.h"
#include "core/parallel.h"
#include "objects.h"

namespace voxwarp::cpu {
namespace {

/// Passes the memory of one pyramid level on to the next of the same size. The system clears fresh memory,
/// which takes a third as long as filtering it.
class ImagePool {
 public:
  std::shared_ptr<Image> take(const Grid& grid) {
    const auto fits = std::find_if(spare_->begin(), spare_->end(),
                                   [&](const auto& image) { return image->grid.count() == grid.count(); });
    std::unique_ptr<Image> image;
    if (fits != spare_->end()) {
      image = std::move(*fits);
      image->grid = grid;
      spare_->erase(fits);
    } else {
      release();
      image = std::make_unique<Image>(grid);
    }
    return {image.release(), [pool = std::weak_ptr(spare_)](Image* returned) {
              std::unique_ptr<Image> owned(returned);
              if (const auto spare = pool.lock()) spare->push_back(std::move(owned));
            }};
  }

  void release() { spare_->clear(); }

 private:
  using Images = std::vector<std::unique_ptr<Image>>;
  std::shared_ptr<Images> spare_ = std::make_shared<Images>();
};

class CpuBackend : public Backend {
 public:
  explicit CpuBackend(const std::string& instruction_set)
      : instruction_set_(instruction_set), kernels_(kernels_for(instruction_set)) {}

  VolumePtr hold(std::shared_ptr<const Image> image) override {
    return std::make_shared<HostVolume>(std::move(image));
  }

  std::shared_ptr<const Image> fetch(const VolumePtr& volume) override { return image_of(volume); }

  VolumePtr filter(const VolumePtr& volume, const Filter& filter, const Plan& /*plan*/) override {
    const std::shared_ptr<Image> result = pool_.take(filter.grid);
    apply_filter(kernels_, *image_of(volume), filter, *result);
    return hold(result);
  }

  IntensityRange range(const VolumePtr& volume, const Mask* mask) override {
    constexpr std::int64_t kRowsEach = 256;  // Fixed, so that the sum does not depend on the threads.
    const Image& image = *image_of(volume);
    const Box region = sampled_region(image.grid, mask);
    const portable::MaskShape shape = mask_shape(image.grid, mask);
    const std::int64_t rows = region.size[1] * region.size[2];
    std::vector<RangeTotals> parts(divide_up(rows, kRowsEach));
    parallel_for(std::ssize(parts), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t row = begin * kRowsEach; row < std::min(rows, end * kRowsEach); ++row) {
        const Index3 start{region.start[0], region.start[1] + row % region.size[1],
                           region.start[2] + row / region.size[1]};
        const float* voxels =
            &image.voxels[(start[2] * image.grid.size[1] + start[1]) * image.grid.size[0] + start[0]];
        kernels_.range_row(voxels, start, region.size[0], shape, mask ? mask->words().data() : nullptr,
                           parts[row / kRowsEach]);
      }
    });
    IntensityRange range;
    for (const RangeTotals& part : parts) range.add(part.lowest, part.highest, part.sum, part.count);
    return range;
  }

  std::unique_ptr<Resampler> resampler(const ResampleSpec& spec, const Plan& /*plan*/) override {
    pool_.release();
    return make_resampler(kernels_, spec);
  }

  std::unique_ptr<RayCaster> ray_caster(const CasterShape& shape, std::shared_ptr<const Image> volume,
                                        const Plan& /*plan*/) override {
    pool_.release();
    return make_ray_caster(kernels_, shape, std::move(volume));
  }

  std::unique_ptr<Iterate> iterate(const Checkpoint& start) override {
    auto iterate = std::make_unique<HostIterate>(start.parameters.size());
    iterate->write(start);
    return iterate;
  }

  std::unique_ptr<Metric> metric(const MetricSpec& spec, Iterate& at) override {
    pool_.release();
    return make_metric(kernels_, spec, dynamic_cast<HostIterate&>(at));
  }

  std::unique_ptr<Metric> series_metric(const SeriesMetricSpec& spec, Iterate& at) override {
    pool_.release();
    return make_series_metric(kernels_, spec, dynamic_cast<HostIterate&>(at));
  }

  std::unique_ptr<Metric> rigidity(const RigiditySpec& spec, Iterate& at) override {
    return make_rigidity(kernels_, spec, dynamic_cast<HostIterate&>(at));
  }

  std::unique_ptr<Metric> sum(std::vector<WeightedMetric> terms, bool relative) override {
    return make_sum(std::move(terms), relative);
  }

  std::unique_ptr<Descent> descent(const portable::DescentRule& rule, std::span<const float> inverse_scales,
                                   Metric& metric, Iterate& iterate) override {
    return make_descent(kernels_, rule, inverse_scales, dynamic_cast<HostMetric&>(metric),
                        dynamic_cast<HostIterate&>(iterate));
  }

  std::unique_ptr<Algebra> algebra(int dimension, const Index3& size) override {
    pool_.release();
    return make_algebra(instruction_set_, dimension, size);
  }

 private:
  std::string instruction_set_;
  const Kernels& kernels_;
  ImagePool pool_;
};

class FunctionMetric : public HostMetric {
 public:
  FunctionMetric(MetricFunction function, const HostIterate& at)
      : HostMetric(at.parameters.size()), function_(std::move(function)), at_(at) {}

  void enqueue() override {
    const Evaluation evaluation = function_({at_.parameters.data(), at_.parameters.size()});
    outcome = evaluation.outcome;
    gradient.assign(evaluation.gradient);
  }

 private:
  MetricFunction function_;
  const HostIterate& at_;
};

}  // namespace

std::unique_ptr<Metric> metric_of(MetricFunction function, Iterate& at) {
  return std::make_unique<FunctionMetric>(std::move(function), dynamic_cast<HostIterate&>(at));
}

void filter_over(Image& image, const Filter& filter) { apply_filter(kernels_for(""), image, filter, image); }

std::unique_ptr<Backend> make_backend(const std::string& instruction_set) {
  return std::make_unique<CpuBackend>(instruction_set);
}

}  // namespace voxwarp::cpu
