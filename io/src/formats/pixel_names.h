#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "core/pixel.h"

namespace voxwarp::io {

/// What each format calls a pixel type.
struct PixelNames {
  PixelType type;
  std::string_view elastix;
  std::string_view meta;
  std::string_view nrrd;
  std::int16_t nifti;
  std::uint16_t gipl;  ///< 0 if it has no such type.
};

inline constexpr std::array<PixelNames, 10> kPixelNames{{
    {PixelType::int8, "char", "MET_CHAR", "signed char", 256, 7},
    {PixelType::uint8, "unsigned char", "MET_UCHAR", "unsigned char", 2, 8},
    {PixelType::int16, "short", "MET_SHORT", "short", 4, 15},
    {PixelType::uint16, "unsigned short", "MET_USHORT", "unsigned short", 512, 16},
    {PixelType::int32, "int", "MET_INT", "int", 8, 32},
    {PixelType::uint32, "unsigned int", "MET_UINT", "unsigned int", 768, 31},
    {PixelType::int64, "long", "MET_LONG_LONG", "long long int", 1024, 0},
    {PixelType::uint64, "unsigned long", "MET_ULONG_LONG", "unsigned long long int", 1280, 0},
    {PixelType::float32, "float", "MET_FLOAT", "float", 16, 64},
    {PixelType::float64, "double", "MET_DOUBLE", "double", 64, 65},
}};

inline const PixelNames& names_of(PixelType type) { return kPixelNames[static_cast<std::size_t>(type)]; }

}  // namespace voxwarp::io
