// Pixel types of files, and conversion between them and float.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "voxwarp/base.h"

namespace voxwarp {

/// Calls `action` with a zero of the C++ type that `type` names.
template <class Action>
auto with_pixel_type(PixelType type, Action&& action) {
  switch (type) {
    case PixelType::int8: return action(std::int8_t{});
    case PixelType::uint8: return action(std::uint8_t{});
    case PixelType::int16: return action(std::int16_t{});
    case PixelType::uint16: return action(std::uint16_t{});
    case PixelType::int32: return action(std::int32_t{});
    case PixelType::uint32: return action(std::uint32_t{});
    case PixelType::int64: return action(std::int64_t{});
    case PixelType::uint64: return action(std::uint64_t{});
    case PixelType::float32: return action(float{});
    case PixelType::float64: break;
  }
  return action(double{});
}

inline std::size_t size_of(PixelType type) {
  return with_pixel_type(type, [](auto zero) { return sizeof zero; });
}
inline bool is_integer(PixelType type) { return type != PixelType::float32 && type != PixelType::float64; }

/// Converts `values.size()` pixels to float. NaN and infinite pixels become 0; returns how many there were.
std::size_t to_float(PixelType type, const std::byte* pixels, std::span<float> values);

/// Converts floats to pixels. For an integer type they are rounded, halves away from zero, and clipped to its
/// range; returns how many were clipped.
std::size_t from_float(std::span<const float> values, PixelType type, std::byte* pixels);

/// Its name in C, such as "unsigned short", which every version of elastix knows.
std::string_view name_of(PixelType type);

}  // namespace voxwarp
