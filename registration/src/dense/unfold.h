// The last guard against folding.
#pragma once

#include "core/field.h"

namespace voxwarp {

/// Smooths `field` wherever x -> linear x + field(x) folds, or nearly does, until it does not. The test is
/// that of the Jacobian at every corner of every cell, which is stricter than central differences. Returns
/// the number of voxels that are still folded.
std::int64_t unfold(Field& field, const Mat3& linear);

}  // namespace voxwarp
