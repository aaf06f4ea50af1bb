// A folder of results, whose transform files have elastix's names.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace voxwarp {

/// TransformParameters.N, if it exists.
std::optional<std::filesystem::path> numbered_file(const std::filesystem::path& folder, std::size_t number);

/// The end of the chain that was written last. Adds a warning if the folder also holds another run's stages.
/// Throws InputError if it has no chain, or if it is unclear which run is the later.
std::filesystem::path last_file_of_folder(const std::filesystem::path& folder,
                                          std::vector<std::string>& warnings);

}  // namespace voxwarp
