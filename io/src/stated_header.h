#pragma once

#include <cstdint>
#include <vector>

#include "core/pixel.h"

namespace voxwarp::io {

struct StatedAxis {
  std::int64_t size = 1;
  double spacing = 1;
  double origin = 0;
  std::vector<double> direction;
};

/// What a file says about itself, sensible or not.
struct StatedHeader {
  std::vector<StatedAxis> axes;
  PixelType pixel_type = PixelType::float32;
  int channels = 1;
  bool colour = false;
};

}  // namespace voxwarp::io
