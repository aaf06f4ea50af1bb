// Registration with no parameter file. docs/presets.md gives the method.
#pragma once

#include "registration/outline.h"

namespace voxwarp {

struct PresetOptions {
  enum class Kind { rigid, affine, deformable };
  Kind kind = Kind::deformable;
  bool best = false;  ///< Finer levels and more iterations.
  /// How widely each step of the dense stage is smoothed, in voxels of its level. Default: chosen from the
  /// images.
  std::optional<double> smoothness;
  bool allow_mirror = false;  ///< The result may turn left into right, if that fits clearly better.
};

constexpr double kLeastSmoothness = 0.5, kMostSmoothness = 50;

/// As outline_registration, taking the images to fill their grids. The shapes are those of the result.
RegistrationOutline outline_preset(const PairGrids& grids, const Chain& initial,
                                   const PresetOptions& options);

}  // namespace voxwarp
