// The last guard against folding.
#pragma once

#include "core/field.h"
#include "registration/engine.h"

namespace voxwarp {

struct Unfolded {
  double strength = 1;                ///< The share of the field's strength that is left.
  std::vector<std::int64_t> relaxed;  ///< The offsets of the vectors that were smoothed.
};

/// Changes `field` until x -> linear x + field(x) folds nowhere, nor nearly does. The test is that of the
/// Jacobian at every corner of every cell and on the grid's faces, which is stricter than central
/// differences.
///
/// The field is smoothed around its folds, with a bounded effort. If that is not enough, the whole of it is
/// weakened, which must succeed.
Unfolded unfold(Field& field, const Mat3& linear, EngineObserver& observer);

}  // namespace voxwarp
