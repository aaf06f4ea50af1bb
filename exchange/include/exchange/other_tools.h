// The transforms of FSL, greedy, NiftyReg and FreeSurfer, turned into maps from fixed points to moving points
// in LPS. Failures are InputError.
#pragma once

#include <filesystem>
#include <optional>

#include "core/transform.h"

namespace voxwarp::exchange {

/// Whether a file starts as a matrix in text does. Nothing in such a file says which program's it is.
bool is_matrix_file(const std::filesystem::path& file);

/// One of greedy or NiftyReg, which takes fixed points to moving points in RAS: 4 x 4, or 3 x 3 in 2D.
LinearLink read_ras_matrix(const std::filesystem::path& file);

/// One of FLIRT, whose reference was `fixed` and whose input was `moving`.
LinearLink read_fsl_matrix(const std::filesystem::path& file, const Grid& fixed, const Grid& moving);

/// A field of FNIRT or convertwarp, relative or absolute. It lies on the reference's grid.
FieldLink read_fsl_warp(const std::filesystem::path& file, const Grid& moving);

struct FreeSurferTransform {
  LinearLink link;
  std::optional<Grid> fixed, moving;  ///< Its destination and its source, if it describes them.
};

/// FreeSurfer's .lta, between voxels or between RAS points.
FreeSurferTransform read_lta(const std::filesystem::path& file);

}  // namespace voxwarp::exchange
