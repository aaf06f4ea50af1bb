// The headers of the formats that are written in pieces. They are not left to ITK, which writes a header only
// together with the whole image.
#pragma once

#include <cstdint>
#include <string>

#include "io/image_file.h"

namespace voxwarp::io {

/// How the voxels go with a header.
struct Payload {
  std::string data_file;  ///< Empty if they follow it in the same file.
  bool compressed = false;
  std::int64_t stored_bytes = 0;  ///< Has no effect on the header's length, so it can be filled in last.
};

std::string meta_header(const ImageHeader& header, const Payload& payload);
std::string nrrd_header(const ImageHeader& header, const Payload& payload);
std::string nifti_header(const ImageHeader& header, const Payload& payload);

}  // namespace voxwarp::io
