// What the module around ITK's readers offers. Its failures are std::runtime_error, whose text goes after a
// file's name. The readers may print and abort, so they are called in a sandbox.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "formats/stated_header.h"

namespace voxwarp::io {

enum class ItkReader { bmp, jpeg2000, minc, mrc, vtk };

struct ItkDescription {
  StatedHeader header;
  bool tensors = false;
  bool has_history = false;  ///< Of a MINC file.

  auto fields() { return std::tie(header, tensors, has_history); }
};

struct ItkModule {
  /// Fills `pixels`, or reads only the header if it is empty.
  ItkDescription (*read)(ItkReader reader, const std::string& file, std::span<std::byte> pixels);
};

}  // namespace voxwarp::io
