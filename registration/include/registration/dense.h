// A dense stage: greedy compositive descent on a displacement at every voxel. docs/presets.md gives the
// method.
#pragma once

#include "registration/outline.h"

namespace voxwarp {

enum class DenseSimilarity {
  local_correlation,  ///< Squared, so either sign of contrast will do. It is the most precise.
  self_similarity,    ///< MIND-SSC descriptors, which suit any two modalities and reach farther.
  mean_squares,       ///< For label maps, and for images whose values mean the same.
};

/// One term of the similarity. Each pair's intensities are first scaled to span about 1.
struct DenseChannel {
  int pair = 0;  ///< Which of the stage's pairs of images it compares.
  DenseSimilarity similarity = DenseSimilarity::local_correlation;
  double weight = 1;
  /// Of the window of local correlation, in voxels of the level. A smaller one is easier to match by chance.
  int radius = 5;
  /// Mean squares may compare several pairs at less cost: this many, from `pair` on, under the first one's
  /// masks.
  int pairs = 1;
};

/// The sigmas of two Gaussians.
struct DenseRegulariser {
  double update_mm = 3;   ///< Smooths each step, which makes the field flow like a viscous fluid.
  double field_mm = 0.5;  ///< Smooths the field after each step, which pulls it back like a spring. May be 0.
};

struct DenseLevel {
  int halvings = 0;  ///< Of the finest grid. No level may have more than the one before it.
  int iterations = 30;
  std::vector<DenseChannel> channels{DenseChannel{}};
  DenseRegulariser regulariser;
  double step_voxels = 0.5;  ///< Under a steady force. No step is longer than half a voxel.
  /// A force of this many times the first iteration's mean takes half a step. More follows faint edges less.
  double force_floor = 1;
  double settling_share = 0.25;  ///< Steps shrink to nothing over this last share of the iterations.
  int free_axes = 3;             ///< Points move along only this many of the physical axes, from x on.
};

struct DenseOptions {
  std::vector<DenseLevel> levels;  ///< Coarsest first.
  /// Both images are deformed, and meet halfway. Otherwise only the moving one is.
  bool symmetric = false;
  /// The finest grid has cubic voxels, about as many as the first fixed image or its mask's box, but no more
  /// than this.
  std::int64_t most_voxels = 8'000'000;
};

/// As outline_registration, with one stage. Throws InputError if the options make no sense.
RegistrationOutline outline_dense(std::span<const PairGrids> pairs, const Chain& initial,
                                  const DenseOptions& options);

}  // namespace voxwarp
