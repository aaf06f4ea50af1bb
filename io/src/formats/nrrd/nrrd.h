#pragma once

#include "formats/format.h"

namespace voxwarp::io {

Inspection inspect_nrrd(const InputFile& file, const ReadOptions& options);

}  // namespace voxwarp::io
