// The fields of a NIfTI-1, NIfTI-2 or Analyze header, in the form of NIfTI-1.
#pragma once

#include <nifti1_io.h>

#include <array>
#include <cstdint>

#include "core/platform/file.h"

namespace voxwarp::io {

struct NiftiFields {
  nifti_1_header fields;  ///< In this machine's byte order.
  /// These two take the place of the fields that are too narrow for NIfTI-2. An unused axis has length 1.
  std::array<std::int64_t, 7> sizes;
  std::int64_t voxel_offset;
  int header_bytes;
  bool swapped;
  bool gzip;
  bool analyze;  ///< The fields that Analyze lacks are 0.
};

/// Throws an InputError if the header is not one of those, or holds impossible numbers.
NiftiFields read_nifti_fields(const InputFile& file);

}  // namespace voxwarp::io
