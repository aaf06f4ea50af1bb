// Registration with no parameter file. docs/presets.md gives the method.
#pragma once

#include "registration/outline.h"

namespace voxwarp {

struct PresetOptions {
  enum class Kind { rigid, affine, deformable, translation, similarity };
  Kind kind = Kind::deformable;
  bool best = false;  ///< Finer levels and more iterations.
  /// How widely each step of the dense stage is smoothed, in voxels of its level. Default: chosen from the
  /// images.
  std::optional<double> smoothness;
  bool allow_mirror = false;  ///< The result may turn left into right, if that fits clearly better.
  bool symmetric = false;     ///< Neither image is preferred, so that exchanging them gives the inverse.
  /// The only directions of the fixed image along which points may move. Default: all.
  std::vector<Vec3> free_axes;
  std::vector<double> weights;  ///< One for each pair of images, and all above 0. Default: they count alike.
};

/// What the user knows of the answer.
struct Guidance {
  Landmarks landmarks;
  /// Both or neither. The structures that both show have the numbers from 1 up, and all else is 0.
  std::shared_ptr<const Image> fixed_labels, moving_labels;
};

struct PresetResult {
  Chain chain;
  Chain inverse;  ///< Of a symmetric preset: one linear link and, if deformable, a field on the moving grid.
};

constexpr double kLeastSmoothness = 0.5, kMostSmoothness = 50;

/// As outline_registration, taking the images to fill their grids. The shapes are those of the result.
RegistrationOutline outline_preset(std::span<const PairGrids> pairs, const Chain& initial,
                                   const PresetOptions& options, const std::optional<PairGrids>& labels = {});

}  // namespace voxwarp
