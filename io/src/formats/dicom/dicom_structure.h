#pragma once

#include <cstdint>
#include <optional>

#include "files/input_file.h"

namespace voxwarp::io {

/// Whether a file has DICOM's signature, or starts with its first elements as older files do.
bool starts_as_dicom(const InputFile& file);

struct DicomExtent {
  bool should_have_pixels = false;  ///< Its storage class is one of images.
  bool has_pixels = false;
  std::optional<std::int64_t> pixel_bytes;  ///< Nothing if they are compressed.
};

/// Throws an InputError unless every element up to the pixels lies within the file. GDCM would fill in
/// missing pixels, and abort on some missing parts of a header.
DicomExtent check_dicom(const InputFile& file);

}  // namespace voxwarp::io
