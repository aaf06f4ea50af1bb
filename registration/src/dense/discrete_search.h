// Finds large motion by trying every displacement on a coarse grid, where descent would stop at the nearest
// match.
#pragma once

#include "dense/images.h"

namespace voxwarp {

/// Compares the images' self-similarity descriptors, averaged onto `coarser`, the next level's grid. Each
/// voxel tries all displacements of up to `reach` voxels along each axis, and is drawn ever more strongly
/// toward its neighbours' choice: the coupled convex optimisation of Heinrich et al. (2014). It runs on the
/// host.
FieldPtr search_displacements(const DenseImages& images, const Grid& coarser, int reach, Backend& cpu);

}  // namespace voxwarp
