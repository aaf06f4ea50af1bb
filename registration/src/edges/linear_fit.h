// Gauss-Newton descent of a linear map on two edge maps.
#pragma once

#include "edges/edge_match.h"

namespace voxwarp {

/// What a fit may change.
enum class Freedom { translation, rigid, similarity, affine };

/// Improves a map from fixed to moving points that is within about two cells of a match. Contrast reaches
/// farther than the tensors alone, but shifts with the modality.
Affine fit_edges(const EdgePair& maps, const Affine& start, Freedom freedom, bool uses_contrast,
                 int most_iterations);

}  // namespace voxwarp
