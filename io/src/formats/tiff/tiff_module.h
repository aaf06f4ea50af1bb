// What the module around libtiff offers. Its failures are std::runtime_error, whose text goes after a file's
// name. ITK's class would reduce tiled files to 8 bits, and misread those of two channels.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>

#include "stated_header.h"

namespace voxwarp::io {

struct TiffDescription {
  StatedHeader header;                     ///< With the spacing that ITK reads.
  std::array<double, 2> resolution{1, 1};  ///< Pixels in a unit, whatever the unit.
  std::string text;                        ///< The first page's ImageDescription.
};

struct TiffModule {
  /// Fills `pixels`, or reads only the pages' tags if it is empty.
  TiffDescription (*decode)(const std::string& file, std::span<std::byte> pixels);
  void (*encode)(const std::string& file, const StatedHeader& header, const std::byte* pixels, bool compress);
};

const TiffModule& tiff_module();

}  // namespace voxwarp::io
