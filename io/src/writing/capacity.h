#pragma once

#include <filesystem>

#include "format.h"
#include "io/image_file.h"

namespace voxwarp::io {

/// Throws an OutputError if no format has this name's ending, or the format cannot hold such an image.
Ending writable_ending(const std::filesystem::path& file, const ImageHeader& header);

}  // namespace voxwarp::io
