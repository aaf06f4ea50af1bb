// What the module that links to HDF5 exports. Only one thread may be in it at a time.
#pragma once

#include "record.h"

namespace voxwarp::exchange {

enum class Hdf5Outcome : char { done, damaged, no_transforms, too_large };

extern "C" {
Hdf5Outcome voxwarp_read_hdf5(const char* file, std::vector<Record>& records);
/// Leaves `bytes` empty if it fails.
void voxwarp_format_hdf5(const std::vector<Record>& records, std::string& bytes);
}

}  // namespace voxwarp::exchange
