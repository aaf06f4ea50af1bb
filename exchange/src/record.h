#pragma once

#include <string>
#include <vector>

namespace voxwarp::exchange {

/// One transform, as each of ITK's formats stores it.
struct Record {
  std::string type;  ///< Such as "AffineTransform_double_3_3".
  std::vector<double> parameters;
  std::vector<double> fixed;
};

}  // namespace voxwarp::exchange
