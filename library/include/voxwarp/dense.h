// A dense stage finds a displacement at every voxel. docs/library.md shows its use.
#pragma once

#include <vector>

namespace voxwarp {

enum class DenseMeasure {
  local_correlation,  ///< The most precise. It is squared, so either sign of contrast will do.
  self_similarity,    ///< MIND-SSC descriptors, which suit any two modalities and reach farther.
  mean_squares,       ///< For images whose values mean the same.
};

/// It starts from the steps before it, and has no linear part of its own.
struct DenseSettings {
  /// One term of the similarity.
  struct Channel {
    DenseMeasure measure = DenseMeasure::local_correlation;
    double weight = 1;
    int pair = 0;  ///< Which of the job's pairs of images it compares.
  };

  std::vector<Channel> channels{Channel{}};
  /// At each level, coarsest first. Each level has twice the resolution of the one before.
  std::vector<int> iterations{40, 30, 20};
  /// The sigmas of the Gaussians that smooth each step, and the field after each step, at the last level.
  /// They are in the images' unit, and double with each coarser level.
  double update_sigma = 3, field_sigma = 0.5;
  bool symmetric = false;  ///< Both images are deformed, and meet halfway.
};

}  // namespace voxwarp
