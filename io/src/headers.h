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
std::string gipl_header(const ImageHeader& header);
/// Promises an even number of bytes.
std::string dicom_header(const ImageHeader& header);

/// Whether NIfTI has a pixel type for all of these channels together. Otherwise they lie along its fifth
/// axis.
inline bool is_nifti_colour(const ImageHeader& header) {
  return header.colour && header.pixel_type == PixelType::uint8 && header.channels > 2;
}

}  // namespace voxwarp::io
