#pragma once

#include <filesystem>
#include <string_view>

namespace voxwarp::io {

/// Writes under a temporary name, then renames. Throws OutputError.
void write_text(const std::filesystem::path& file, std::string_view text);

}  // namespace voxwarp::io
