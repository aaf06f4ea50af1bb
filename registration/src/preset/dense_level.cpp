#include "preset/dense_level.h"

#include <cmath>

#include "core/algebra.h"

namespace voxwarp::preset {
namespace {

using portable::make4;

LayersPtr holding(Algebra& algebra, const Image& image) {
  LayersPtr layers = algebra.make(1);
  algebra.write(*layers, 0, image.voxels.data());
  return layers;
}

/// Which way each voxel should move to make the images more alike.
class Pull {
 public:
  virtual ~Pull() = default;
  /// `likeness` gets each voxel's share of the measure.
  virtual void operator()(Layers& field, Layers& weight, Layers& force, Layers& likeness) = 0;
};

class CorrelationPull : public Pull {
 public:
  CorrelationPull(Algebra& algebra, const DenseImages& images)
      : algebra_(algebra),
        fixed_(holding(algebra, *images.fixed)),
        moving_(holding(algebra, *images.moving)),
        warped_(algebra.make(1)),
        fixed_means_(algebra.make(3)) {
    algebra.apply(Operator::square, {fixed_.get(), fixed_means_.get()}, portable::zero4());
    algebra.smooth(*fixed_means_, 2, box_);
  }

  void operator()(Layers& field, Layers& weight, Layers& force, Layers& likeness) override {
    constexpr float kLeastVariance = 1e-5F;
    algebra_.apply(Operator::warp_moments, {&field, moving_.get(), warped_.get(), fixed_.get(), &force},
                   portable::zero4());
    algebra_.smooth(force, 3, box_);
    algebra_.apply(Operator::correlate, {&force, fixed_means_.get(), &weight, &likeness},
                   make4(kLeastVariance, 0, 0, 0));
    algebra_.smooth(force, 3, box_);
    algebra_.apply(Operator::correlation_force, {&force, fixed_.get(), warped_.get()}, portable::zero4());
  }

 private:
  /// A smaller box is easier to match by chance, and two people's brains then overlap less.
  static constexpr int kReach = 5;

  Algebra& algebra_;
  const AxisFilter box_{std::vector<float>(2 * kReach + 1, 1.0F / (2 * kReach + 1)), -kReach};
  LayersPtr fixed_, moving_, warped_, fixed_means_;
};

class FeaturePull : public Pull {
 public:
  FeaturePull(Algebra& algebra, const DenseImages& images)
      : algebra_(algebra),
        fixed_(described(*images.fixed)),
        moving_(described(*images.moving)),
        warped_(algebra.make(fixed_->channels)) {}

  void operator()(Layers& field, Layers& weight, Layers& force, Layers& likeness) override {
    algebra_.apply(Operator::warp_features, {&field, moving_.get(), warped_.get()}, portable::zero4());
    algebra_.apply(Operator::feature_force, {&force, fixed_.get(), warped_.get(), &weight, &likeness},
                   portable::zero4());
  }

 private:
  LayersPtr described(const Image& image) {
    constexpr float kLeastVariance = 1e-4F;
    LayersPtr features = algebra_.make(feature_count(image.grid.dimension));
    images_.push_back(holding(algebra_, image));
    algebra_.apply(Operator::compare_neighbours, {images_.back().get(), features.get()}, make4(1, 0, 0, 0));
    algebra_.smooth(*features, features->channels, gaussian(0.7));
    algebra_.apply(Operator::describe, {features.get()}, make4(kLeastVariance, 0, 0, 0));
    return features;
  }

  Algebra& algebra_;
  std::vector<LayersPtr> images_;  ///< Queued work may still read them.
  LayersPtr fixed_, moving_, warped_;
};

AxisFilter smoothing(double sigma) {
  AxisFilter filter = gaussian(sigma);
  // The CPU then runs a recursion, whose cost does not grow with sigma.
  return filter.taps.size() > 30 ? deriche_gaussian(sigma) : filter;
}

}  // namespace

Footprint dense_footprint(const Grid& grid, bool by_features) {
  constexpr std::int64_t kTaps = 64 << 10;
  const std::int64_t layer = grid.count() * kFloatBytes;
  Footprint footprint;
  footprint.fixed.add(kSummedParts * kFloatBytes + kTaps);
  footprint.fixed.add(layer, by_features ? 4 : 5);
  footprint.fixed.add(3 * layer, by_features ? 3 : 4);
  footprint.fixed.add((grid.dimension + 1) * layer);
  if (by_features) footprint.fixed.add(feature_count(grid.dimension) * layer, 4);
  return footprint;
}

Shifts run_dense(const DenseImages& images, const Shifts& start, const DenseRun& run, const std::string& name,
                 Dispatcher& dispatcher, LevelSummary& summary) {
  constexpr float kNewForce = 0.3F, kNewSquare = 0.05F;
  const Grid& grid = images.grid();
  const int dimension = grid.dimension;
  const Timers::Scope timer(dispatcher.timers(), "optimisation");
  // A stiff run also smooths the field more, takes shorter steps, and follows faint edges less.
  const auto between = [&](double supple, double stiff) {
    return std::lerp(supple, stiff, std::clamp((run.smoothness - kSupple) / (kStiff - kSupple), 0.0, 1.0));
  };
  Shifts reached;
  const auto work = [&](const Site& site) {
    const std::unique_ptr<Algebra> algebra = site.backend.algebra(dimension, grid.size);
    const LayersPtr weight = holding(*algebra, *images.weight), likeness = algebra->make(1);
    const LayersPtr means = algebra->make(dimension + 1);
    LayersPtr field = algebra->make(3), force = algebra->make(3);
    for (int axis = 0; axis < dimension; ++axis) algebra->write(*field, axis, start[axis].voxels.data());
    std::unique_ptr<Pull> pull = run.by_features
                                     ? std::unique_ptr<Pull>(std::make_unique<FeaturePull>(*algebra, images))
                                     : std::make_unique<CorrelationPull>(*algebra, images);
    const AxisFilter update_filter = smoothing(run.smoothness), field_filter = smoothing(between(0.55, 0.8));
    const double total_weight = std::max(algebra->sum(*weight), 1.0);
    float floor = 0;
    summary.curve.clear();
    for (int i = 0; i < run.iterations; ++i) {
      dispatcher.observer().progress(name, static_cast<double>(i) / run.iterations);
      (*pull)(*field, *weight, *force, *likeness);
      algebra->smooth(*force, dimension, update_filter);
      // Each sum makes a device wait.
      if (i % 3 == 0 || i + 1 == run.iterations) summary.metric = -algebra->sum(*likeness) / total_weight;
      summary.curve.push_back(static_cast<float>(*summary.metric));
      if (i == 0) {
        // Scaling alone would make steps as long where there is nothing to follow as where there is an edge.
        algebra->apply(Operator::measure_force, {force.get(), likeness.get(), weight.get()},
                       portable::zero4());
        floor = static_cast<float>(std::max(between(0.05, 3) * algebra->sum(*likeness) / total_weight, 1e-6));
      }
      // Each running mean is a true mean of what it has seen, as in Adam.
      const auto share = [&](float rate) {
        return rate / (1 - std::pow(1 - rate, static_cast<float>(i + 1)));
      };
      const double step =
          between(1, 0.5) * std::min(1.0, between(10, 3) * (run.iterations - i) / run.iterations);
      algebra->apply(Operator::take_step, {force.get(), means.get(), field.get()},
                     make4(share(kNewForce), share(kNewSquare), floor, static_cast<float>(step)));
      std::swap(field, force);
      algebra->smooth(*field, dimension, field_filter);
    }
    pull.reset();
    reached.clear();
    for (int axis = 0; axis < dimension; ++axis)
      algebra->read(*field, axis, reached.emplace_back(grid).voxels.data());
  };
  dispatcher.observer().progress(name, 0);
  dispatcher.forget_volumes();
  summary.placed = dispatcher.run(
      name, [&](int) { return dense_footprint(grid, run.by_features); }, work);
  summary.iterations = run.iterations;
  return reached;
}

}  // namespace voxwarp::preset
