#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace voxwarp::io {

/// The bytes of a PNG file of grey (1 channel) or RGB (3) pixels.
std::string png_of(std::span<const std::uint8_t> pixels, std::int64_t width, int channels);

}  // namespace voxwarp::io
