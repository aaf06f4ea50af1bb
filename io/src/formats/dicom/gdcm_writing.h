#pragma once

#include <string>

#include "stated_header.h"

namespace voxwarp::io {

std::string start_of_dicom_file(const StatedHeader& header);

}  // namespace voxwarp::io
