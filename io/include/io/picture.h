#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace voxwarp::io {

/// A `data:` address that holds a PNG file of grey (1 channel) or RGB (3) pixels.
std::string png_address(std::span<const std::uint8_t> pixels, std::int64_t width, int channels);

}  // namespace voxwarp::io
