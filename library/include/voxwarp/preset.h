// Registration with no parameter file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace voxwarp {

enum class Preset {
  rigid,
  affine,
  deformable,  ///< Affine, then a field on the fixed image's grid that folds no voxel.
  motion,      ///< Aligns the frames of a series to their mean, or to one of them.
  translation,
  similarity,  ///< Rigid, with one scale for all axes.
  sections,    ///< Stacks serial sections again. Each is turned and shifted, and none is stretched.
};

enum class Quality {
  fast,
  best,  ///< Finer levels of large images, and more iterations: twice as long or more.
};

/// How the frames of a series may move.
enum class Motion {
  automatic,  ///< Rigidly, and then by a smooth deformation if that explains enough of what is left.
  rigid,
};

struct PresetSettings {
  Preset preset = Preset::deformable;
  Quality quality = Quality::fast;
  /// Of `deformable`: the sigma, in voxels, by which each step is smoothed. 1.2 is supple, 3 is stiff, and
  /// the limits are 0.5 and 50. Default: chosen from the images.
  std::optional<double> smoothness = {};
  bool allow_mirror = false;  ///< The result may turn left into right, if that fits clearly better.
  bool symmetric = false;     ///< Exchanging the images gives the inverse, and Result::inverse is set.
  /// The only axes along which points may move: some of "xyz" for the physical axes, or of "ijk" for those of
  /// the fixed image's voxels. Default: all.
  std::string restrict_to = {};
  /// One for each pair of images. If there is one pair with several channels, one for each channel, and a
  /// channel of weight 0 is left out. Default: all pairs count alike.
  std::vector<double> weights = {};
  bool all_channels = false;  ///< Each channel of the one pair counts, and not only the clearest.

  Motion motion = Motion::automatic;  ///< Of `motion`.
  /// Of `motion` and `sections`: the frame that stays as it is, from 0. Default: the frames' mean, or the
  /// section nearest the middle that is not blank.
  std::optional<std::int64_t> reference = {};
};

}  // namespace voxwarp
