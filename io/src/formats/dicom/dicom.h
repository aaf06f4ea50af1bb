#pragma once

#include "formats/format.h"

namespace voxwarp::io {

Inspection inspect_dicom(const InputFile& file, const ReadOptions& options);

inline bool has_dicom_signature(std::string_view start) {
  return start.size() >= 132 && start.substr(128, 4) == "DICM";
}

}  // namespace voxwarp::io
