#include "dense/force.h"

#include "warp/rasters.h"

namespace voxwarp {
namespace {

using portable::make4;

/// The noise that the similarities assume, as a variance of images that span 1. It keeps flat regions, where
/// both would divide by nothing, from pulling.
constexpr float kCorrelationNoise = 1e-5F, kDescriptorNoise = 1e-4F;

portable::float4 channel_count(const Layers& layers) {
  return make4(static_cast<float>(layers.channels), 0, 0, 0);
}

/// The fixed side of a force: an image or its descriptors, and a deformed copy once there is one.
class FixedLayers {
 public:
  explicit FixedLayers(LayersPtr original) : original_(std::move(original)) {}

  Layers* get() const { return (deformed_ ? deformed_ : original_).get(); }
  void deform(Algebra& algebra, Layers& field) {
    if (!deformed_) deformed_ = algebra.scratch(original_->channels);
    algebra.apply(Operator::warp_layers, {&field, original_.get(), deformed_.get()},
                  channel_count(*original_));
  }

 private:
  LayersPtr original_, deformed_;
};

class CorrelationForce : public Force {
 public:
  CorrelationForce(Algebra& algebra, const ImagePtr& fixed, const ImagePtr& moving, int radius)
      : algebra_(algebra),
        window_{std::vector<float>(2 * radius + 1, 1.0F / static_cast<float>(2 * radius + 1)), -radius},
        fixed_(algebra.hold(fixed)),
        moving_(algebra.hold(moving)),
        warped_(algebra.scratch(1)),
        fixed_means_(algebra.scratch(3)) {
    take_fixed_means();
  }

  void deform_fixed(Layers& field) override {
    fixed_.deform(algebra_, field);
    take_fixed_means();
  }

  void evaluate(Layers& field, Layers& weight, Layers& force, Layers& similarity) override {
    algebra_.apply(Operator::warp_moments, {&field, moving_.get(), warped_.get(), fixed_.get(), &force},
                   portable::zero4());
    algebra_.smooth(force, 3, window_);
    algebra_.apply(Operator::correlate, {&force, fixed_means_.get(), &weight, &similarity},
                   make4(kCorrelationNoise, 0, 0, 0));
    algebra_.smooth(force, 3, window_);
    algebra_.apply(Operator::correlation_force, {&force, fixed_.get(), warped_.get()}, portable::zero4());
  }

 private:
  void take_fixed_means() {
    algebra_.apply(Operator::square, {fixed_.get(), fixed_means_.get()}, portable::zero4());
    algebra_.smooth(*fixed_means_, 2, window_);
  }

  Algebra& algebra_;
  const AxisFilter window_;
  FixedLayers fixed_;
  LayersPtr moving_, warped_, fixed_means_;
};

/// The squared distance between intensities, or between their descriptors.
class DifferenceForce : public Force {
 public:
  DifferenceForce(Algebra& algebra, const ImagePtr& fixed, const ImagePtr& moving, bool of_descriptors)
      : algebra_(algebra),
        fixed_(resident(fixed, of_descriptors)),
        moving_(resident(moving, of_descriptors)),
        warped_(algebra.scratch(moving_->channels)) {}
  DifferenceForce(Algebra& algebra, LayersPtr fixed, LayersPtr moving)
      : algebra_(algebra),
        fixed_(std::move(fixed)),
        moving_(std::move(moving)),
        warped_(algebra.scratch(moving_->channels)) {}

  void deform_fixed(Layers& field) override { fixed_.deform(algebra_, field); }

  void evaluate(Layers& field, Layers& weight, Layers& force, Layers& similarity) override {
    algebra_.apply(Operator::warp_layers, {&field, moving_.get(), warped_.get()}, channel_count(*moving_));
    algebra_.apply(Operator::difference_force, {&force, fixed_.get(), warped_.get(), &weight, &similarity},
                   channel_count(*moving_));
  }

 private:
  LayersPtr resident(const ImagePtr& image, bool as_descriptors) {
    if (!as_descriptors) return algebra_.hold(image);
    return descriptors_of(algebra_, *images_.emplace_back(algebra_.hold(image)), image->grid.dimension);
  }

  Algebra& algebra_;
  std::vector<LayersPtr> images_;  ///< Queued work may still read them.
  FixedLayers fixed_;
  LayersPtr moving_, warped_;
};

}  // namespace

LayersPtr descriptors_of(Algebra& algebra, Layers& image, int dimension) {
  constexpr double kPatchSigma = 0.7;
  LayersPtr descriptors = algebra.scratch(feature_count(dimension));
  algebra.apply(Operator::compare_neighbours, {&image, descriptors.get()}, make4(1, 0, 0, 0));
  algebra.smooth(*descriptors, descriptors->channels, gaussian(kPatchSigma));
  algebra.apply(Operator::describe, {descriptors.get()}, make4(kDescriptorNoise, 0, 0, 0));
  return descriptors;
}

std::unique_ptr<Force> make_force(Algebra& algebra, const DenseChannel& channel, const ImagePtr& fixed,
                                  const ImagePtr& moving) {
  if (channel.similarity == DenseSimilarity::local_correlation)
    return std::make_unique<CorrelationForce>(algebra, fixed, moving, channel.radius);
  return std::make_unique<DifferenceForce>(algebra, fixed, moving,
                                           channel.similarity == DenseSimilarity::self_similarity);
}

std::unique_ptr<Force> make_force(Algebra& algebra, std::span<const ImagePtr> fixed,
                                  std::span<const ImagePtr> moving) {
  const auto layers_of = [&](std::span<const ImagePtr> images) {
    LayersPtr layers = algebra.scratch(static_cast<int>(images.size()));
    for (int channel = 0; channel < layers->channels; ++channel)
      algebra.write(*layers, channel, images[channel]->voxels.data());
    return layers;
  };
  return std::make_unique<DifferenceForce>(algebra, layers_of(fixed), layers_of(moving));
}

Buffers force_buffers(const DenseChannel& channel, const Grid& grid, bool deforms_fixed) {
  const std::int64_t layer = grid.count() * kFloatBytes, deformed = deforms_fixed ? 1 : 0;
  Buffers buffers;
  if (channel.similarity == DenseSimilarity::self_similarity) {
    buffers.add(layer, 2);
    buffers.add(feature_count(grid.dimension) * layer, 4 + deformed);
    return buffers;
  }
  buffers.add(channel.pairs * layer, 3 + deformed);
  if (channel.similarity == DenseSimilarity::local_correlation) buffers.add(3 * layer);
  return buffers;
}

}  // namespace voxwarp
