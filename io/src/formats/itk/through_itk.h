#pragma once

#include "formats/format.h"
#include "formats/itk/itk_module.h"

namespace voxwarp::io {

Inspection inspect_through_itk(ItkReader reader, const InputFile& file, const ReadOptions& options);

}  // namespace voxwarp::io
