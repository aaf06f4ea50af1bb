// Reading headers, whatever the format.
#pragma once

#include "formats/format.h"

namespace voxwarp::io {

/// What a file's format makes of it, before a spacing or a guess of colour is applied.
Inspection inspect_file(const std::filesystem::path& path, const ReadOptions& options);

/// Of an image file or a folder, with all of the options applied and the length of its files checked.
Inspection inspect(const std::filesystem::path& path, Frames4D frames, const ReadOptions& options);

/// The same, with any frames counted among the planes.
Inspection inspect_stacked(const std::filesystem::path& path, Frames4D frames, const ReadOptions& options);

}  // namespace voxwarp::io
