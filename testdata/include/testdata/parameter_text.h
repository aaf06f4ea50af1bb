// Parameter files with the values of elastix's built-in maps, which suit the phantom.
#pragma once

#include <string>

namespace voxwarp::testdata {

std::string affine_parameters(bool write_result);
std::string bspline_parameters();

}  // namespace voxwarp::testdata
