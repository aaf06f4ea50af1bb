#pragma once

#include <vector>

#include "core/backend.h"

namespace voxwarp::reference {

/// The intensities at the valid samples, and the ranges of the images that they come from.
struct Intensities {
  std::vector<double> fixed, moving;
  IntensityRange fixed_range, moving_range;
  std::vector<double> unmoved;  ///< `moving` before a finite difference moved the samples.
};

bool is_foreground(const SimilarityOptions& options, double value);

/// The cost, which is lower for a better match.
double similarity(const SimilarityOptions& options, const Intensities& intensities);

}  // namespace voxwarp::reference
