#pragma once

#include "files/input_file.h"

namespace voxwarp::io {

/// Throws an InputError unless every page of a TIFF or BigTIFF file, with its pixels, lies within the file.
/// libtiff would read a truncated stack as a shorter one.
void check_tiff(const InputFile& file);

}  // namespace voxwarp::io
