// A registration whose files are those of antsRegistration. docs/ants.md lists them.
#pragma once

#include <string>

#include "voxwarp/ants_stage.h"
#include "voxwarp/inputs.h"

namespace voxwarp {

/// An initial transform: a given one, a translation that joins two images' centres, or else the identity.
struct AntsStart {
  enum class Centres { of_grids, of_mass, origins };

  TransformInput transform = {};
  bool inverse = false;  ///< Of a linear `transform`.
  ImageInput fixed = {}, moving = {};
  Centres centres = Centres::of_mass;  ///< The fixed one also becomes the centre of rotation.
};

struct AntsJob {
  /// Pair i is number i of each list, or else the first. A mask may be empty.
  std::vector<ImageInput> fixed = {}, moving = {}, fixed_masks = {}, moving_masks = {};
  std::vector<AntsStart> initial = {};  ///< A point passes through them in this order.
  std::vector<AntsStage> stages = {};
  int dimension = 0;  ///< If not 0, images of another are refused.

  std::string prefix = {};  ///< The start of each transform's name, with its folder.
  bool collapse = true;     ///< Neighbouring linear transforms are merged, and so are neighbouring fields.
  bool composite = false;   ///< All go into Composite.h5, and their inverses into InverseComposite.h5.
  bool single_precision = false;  ///< Transform files name ITK's types of float, and not those of double.
  /// If set, each of the first metric's images is written on the other's grid.
  std::filesystem::path warped = {}, inverse_warped = {};
  WarpSettings warp = {Interpolator::linear, 0.0};
};

/// Writes a transform as antsApplyTransforms does: as ITK's composite of its links if `composite`, and
/// otherwise as one affine, which it must then be. The name's ending chooses HDF5, MATLAB's form or text.
/// Throws Error.
VOXWARP_EXPORT void save_for_ants(const Transform& transform, const std::filesystem::path& file,
                                  bool composite, bool single_precision = false);

}  // namespace voxwarp
