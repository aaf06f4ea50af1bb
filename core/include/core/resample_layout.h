#pragma once

#include "core/backend.h"
#include "core/mapping.h"

namespace voxwarp {

/// For an interpolator that weighs a box: how far, in voxels of `image`, that reaches beyond a sample on each
/// axis. It takes the voxels that it touches. Throws InputError if that is past the limit.
Vec3 reach_of_taps(const Interpolation& interpolation, const Grid& image);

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
  portable::float4 tap_reach{};  ///< As reach_of_taps() gives it.
  portable::float4 tap_scale{};  ///< 1 / (sigma sqrt 2) of a Gaussian, in voxels; then the SincWindow.
};

}  // namespace voxwarp
