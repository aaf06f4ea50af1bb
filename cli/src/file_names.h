// What the names of files say of them.
#pragma once

#include "commands.h"

namespace voxwarp::cli {

/// The first of `endings` that follows a dot at the end of the name, in any case.
std::optional<std::string> ending_among(const fs::path& file, std::initializer_list<std::string> endings);
/// Whether its format can hold a displacement field.
bool names_field(const fs::path& file);

/// False if either is absent.
bool is_same_file(const fs::path& a, const fs::path& b);
/// Also true of two headers that may keep their voxels in one file.
bool would_overwrite(const fs::path& output, const fs::path& input);
/// Throws InputError if one of `outputs` is a file of the -t0 chain, to which the results link.
void check_initial_survives(const std::vector<fs::path>& initial, const std::vector<fs::path>& outputs);

}  // namespace voxwarp::cli
