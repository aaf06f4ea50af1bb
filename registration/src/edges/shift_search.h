// Correlates two edge maps at all shifts at once, by Fourier transforms.
#pragma once

#include <span>

#include "edges/edge_map.h"
#include "edges/fourier.h"

namespace voxwarp {

/// The spectrum of one or two numbers of each cell, from `first` on, as real and imaginary parts.
void transform_parts(const EdgeMap& map, int first, int count, Fourier& fourier, ComplexImage& spectrum);

struct ShiftPeak {
  Affine probe_to_target;
  double height = 0;  ///< In standard deviations of the other shifts.
};

/// For each matrix, which turns and scales the probe, the `peaks` best shifts.
std::vector<ShiftPeak> best_shifts(const EdgeMap& probe, const EdgeMap& target,
                                   std::span<const Mat3> matrices, int peaks);

}  // namespace voxwarp
