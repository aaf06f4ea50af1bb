// Registration with no parameter file.
#pragma once

#include <optional>

namespace voxwarp {

enum class Preset {
  rigid,
  affine,
  deformable,  ///< Affine, then a field on the fixed image's grid that folds no voxel.
  motion,      ///< Aligns the frames of a series to their mean. It has no further settings.
};

enum class Quality {
  fast,
  best,  ///< Finer levels of large images, and more iterations: twice as long or more.
};

struct PresetSettings {
  Preset preset = Preset::deformable;
  Quality quality = Quality::fast;
  /// Of `deformable`: the sigma, in voxels, by which each step is smoothed. 1.2 is supple, 3 is stiff, and
  /// the limits are 0.5 and 50. Default: chosen from the images.
  std::optional<double> smoothness = {};
  bool allow_mirror = false;  ///< The result may turn left into right, if that fits clearly better.
};

}  // namespace voxwarp
