// Whether a deformation can be told from noise, judged where it was not fitted.
#pragma once

#include "preset/validation.h"

namespace voxwarp::preset {

/// The object is cut into a chequerboard of blocks. A stiff deformation is fitted to the blocks of each
/// colour in turn. True motion is smooth, and so carries over into the other blocks. Bending unrelated detail
/// into place does not.
struct CrossValidation {
  EdgeMatch before;    ///< With no deformation.
  EdgeMatch fitted;    ///< Each block under the deformation that was fitted to it.
  EdgeMatch held_out;  ///< Each block under the one that was not.
};

std::vector<Grid> cross_validation_grids(const Grid& fixed, const Box& object);

/// `grids` are those of cross_validation_grids().
CrossValidation cross_validate(const PreparedPair& images, const Chain& chain, const std::vector<Grid>& grids,
                               RunContext& context);

}  // namespace voxwarp::preset
