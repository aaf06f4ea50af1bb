#pragma once

#include "core/backend.h"
#include "core/mapping.h"

namespace voxwarp {

/// A resampler's specification, worked out into the numbers that kernels read.
struct ResampleLayout {
  explicit ResampleLayout(const ResampleSpec& spec);

  Mapping mapping;
  /// The moving index, the displacement, or the point whose derivatives are wanted. For an inverse, its shift
  /// is the s of portable::Inversion.
  portable::Placement output;
  portable::Affine4 per_mm;       ///< Of the output's index.
  portable::Affine4 step_per_mm;  ///< For portable::Steps.
  portable::Inversion inversion{};
};

}  // namespace voxwarp
