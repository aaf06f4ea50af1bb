#pragma once

#include "params/transform_file.h"

namespace voxwarp::cli {

/// A transform file of elastix's, or one of ITK's, which has no grid and no settings.
struct TransformInput : params::TransformFile {
  bool is_itk = false;
};

/// A `dimension` of 0 is taken from the file; another must agree with it.
TransformInput read_transform_input(const std::filesystem::path& file, int dimension = 0);

}  // namespace voxwarp::cli
