// What the names of files say of them.
#pragma once

#include "commands.h"

namespace voxwarp::cli {

/// `endings` are in lower case, and match any.
bool ends_in_any(const fs::path& file, std::initializer_list<std::string_view> endings);
/// Whether its format can hold a displacement field.
bool names_field(const fs::path& file);

/// False if either is absent.
bool is_same_file(const fs::path& a, const fs::path& b);
/// Also true of two headers that may keep their voxels in one file.
bool would_overwrite(const fs::path& output, const fs::path& input);

}  // namespace voxwarp::cli
