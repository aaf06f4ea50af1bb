#pragma once

#include <fmt/format.h>

#include <string>
#include <vector>

#include "io/image_header.h"

namespace voxwarp::io {

/// A number for each axis, with the fewest digits that read back exactly. `in_time` follows if the image is
/// 4D.
inline std::string axis_numbers(const ImageHeader& header, const Vec3& vector, double in_time = 0,
                                std::string_view separator = " ") {
  std::vector<double> values(vector.data(), vector.data() + header.grid.dimension);
  if (header.time) values.push_back(in_time);
  for (double& value : values) value += 0.0;  // No negative zeros.
  return fmt::format("{}", fmt::join(values, separator));
}

inline std::string axis_sizes(const ImageHeader& header) {
  return axis_numbers(header, to_vector(header.grid.size), static_cast<double>(header.frames()));
}

inline int axis_count(const ImageHeader& header) { return header.time ? 4 : header.grid.dimension; }

}  // namespace voxwarp::io
