// A level's images on one back end, and the costs that can be made of them.
#pragma once

#include "xray/ray_level.h"

namespace voxwarp {

/// For each group that is a rigidity penalty, all but its weight.
std::map<const TermGroup*, RigiditySpec> rigidity_specs(const LevelJob& job);

class LevelCosts {
 public:
  LevelCosts(const LevelJob& job, const std::map<const TermGroup*, RigiditySpec>& rigidities,
             const Executor& executor, const Checkpoint& start);

  /// The level's weighted sum, with each group on the samples that `sampler_of` gives it.
  std::unique_ptr<Metric> make(const std::function<SamplerOptions(const TermGroup&)>& sampler_of) const;
  std::unique_ptr<Metric> make() const;
  /// Moves the iterate to the start plus `change`, in the order of the link's parameters, and evaluates
  /// there.
  Evaluation evaluate(Metric& cost, std::span<const double> change, std::uint32_t draw) const;
  std::vector<float> resident_after(std::span<const double> change) const;

  Backend& backend() const { return backend_; }
  Iterate& iterate() const { return *iterate_; }

 private:
  /// One image, with coefficients for each spline order in use.
  struct Side {
    Side(const Executor& executor, const VolumePtr& level, std::shared_ptr<const Mask> given,
         const std::vector<int>& orders);
    MetricImage for_reading(const Interpolation& interpolation) const;

    std::shared_ptr<const Mask> mask;
    IntensityRange range;
    std::map<int, VolumePtr> by_order;
  };

  std::unique_ptr<Metric> make_group(const TermGroup& group, const SamplerOptions& sampler) const;

  const LevelJob& job_;
  const std::map<const TermGroup*, RigiditySpec>& rigidities_;
  std::unique_ptr<RayCosts> rays_;  ///< If the level casts rays.
  Backend& backend_;
  std::map<int, Side> fixed_, moving_;  ///< By view.
  std::map<const TermGroup*, std::shared_ptr<const Mask>> foregrounds_;
  std::vector<float> start_;
  std::unique_ptr<Iterate> iterate_;
};

}  // namespace voxwarp
