#pragma once

#include <array>
#include <cstdint>
#include <tuple>
#include <vector>

#include "core/pixel.h"

namespace voxwarp::io {

struct StatedAxis {
  std::int64_t size = 1;
  double spacing = 1;
  double origin = 0;
  std::array<double, 4> direction{};  ///< In x, y, z and time.
};

/// One that runs along the axis of space with its own number.
inline StatedAxis plain_axis(std::size_t number, std::int64_t size, double spacing = 1, double origin = 0) {
  StatedAxis axis{size, spacing, origin};
  if (number < axis.direction.size()) axis.direction[number] = 1;
  return axis;
}

/// What a file says about itself, sensible or not. It has no types of Eigen's, whose version in ITK's headers
/// clashes with the project's.
struct StatedHeader {
  std::vector<StatedAxis> axes;
  PixelType pixel_type = PixelType::float32;
  int channels = 1;
  bool colour = false;

  auto fields() { return std::tie(axes, pixel_type, channels, colour); }
};

}  // namespace voxwarp::io
