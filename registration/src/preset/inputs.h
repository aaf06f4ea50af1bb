// All that steers a preset: weighted pairs of images, landmarks and labels.
#pragma once

#include "dense/images.h"
#include "preset/guide_labels.h"

namespace voxwarp::preset {

struct PresetInputs {
  explicit PresetInputs(const PreparedPair& images) : pairs{images}, weights{1} {}
  PresetInputs(std::span<const ImagePair> given, const std::vector<double>& given_weights,
               const Guidance& guidance, RunContext& context);

  /// Its objects take in those of the other pairs, the landmarks and the labels.
  const PreparedPair& first() const { return pairs.front(); }
  std::vector<std::size_t> heaviest_first() const;
  bool is_guided() const { return labels || !landmarks.fixed.empty(); }
  /// How badly a route meets the guidance: 0 at best, and about 1 if it is nowhere near.
  double misfit(const Route& route) const;
  /// With the fixed and the moving side of everything exchanged.
  PresetInputs exchanged() const;

  std::vector<PreparedPair> pairs;
  std::vector<double> weights;  ///< They add up to 1.
  Landmarks landmarks;
  std::optional<GuideLabels> labels;
};

}  // namespace voxwarp::preset
