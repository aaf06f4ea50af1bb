// What a preset knows of its own result, and the verdict cannot measure again.
#pragma once

#include "registration/preset.h"

namespace voxwarp {

struct PresetFindings {
  PresetOptions::Kind kind = PresetOptions::Kind::deformable;
  bool deformed = false;            ///< Otherwise any field in the result is zero.
  double significance = 0;          ///< Of the edges under the linear map.
  std::optional<double> lead;       ///< As in Evidence.
  bool mirror_fits_better = false;  ///< And it was not allowed.
  bool took_mirror = false;
  bool has_own_spaces =
      false;  ///< The chains of its stages do not lead from the fixed image to the moving one.
};

}  // namespace voxwarp
