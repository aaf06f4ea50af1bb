// What a transform does to labelled structures. It is measured on the host, on the fixed labels' own grid.
#pragma once

#include "job/image_input.h"

namespace voxwarp::library {

/// Checks the header, and reads no voxel.
WarpSource label_source(const ImageInput& input, int dimension, bool use_direction_cosines);
/// Throws InputError if the labels are all 0, or too many.
Warnings load_labels(WarpSource& fixed);

LabelScores score_labels(const TransformData& transform, const WarpSource& fixed, const WarpSource& moving);
std::vector<LabelJacobian> jacobian_by_label(const TransformData& transform, const WarpSource& fixed);

}  // namespace voxwarp::library
