// Parameter files with the values of elastix's built-in maps, which suit the phantom.
#pragma once

#include <string>

namespace voxwarp::testdata {

struct ParameterChoices {
  int iterations = 256;
  int grid_mm = 10;
  bool recursive_pyramids = false;  ///< In place of smoothing ones, as users of large images choose.
};

std::string affine_parameters(const ParameterChoices& choices, bool write_result);
std::string bspline_parameters(const ParameterChoices& choices = {});

}  // namespace voxwarp::testdata
