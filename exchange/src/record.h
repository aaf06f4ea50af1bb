#pragma once

#include <string>
#include <tuple>
#include <vector>

namespace voxwarp::exchange {

/// One transform, as each of ITK's formats stores it.
struct Record {
  std::string type;  ///< Such as "AffineTransform_double_3_3".
  std::vector<double> parameters;
  std::vector<double> fixed;

  auto fields() { return std::tie(type, parameters, fixed); }
};

}  // namespace voxwarp::exchange
