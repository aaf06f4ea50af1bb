// Chains in the forms that other programs can hold.
#pragma once

#include <optional>

#include "core/transform.h"

namespace voxwarp::exchange {

/// The same mapping with no added link, if there is such a chain.
std::optional<Chain> without_addition(const Chain& chain, int dimension);

/// The chain's displacement at each voxel of `grid`. Throws InputError if one is not finite.
FieldLink sample_field(const Chain& chain, const Grid& grid);

}  // namespace voxwarp::exchange
