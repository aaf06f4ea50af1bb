// Parameter and transform files as plain keys and values, for programs that hold them in memory.
#pragma once

#include <span>

#include "params/transform_file.h"

namespace voxwarp::params {

struct KeyValues {
  std::filesystem::path file;  ///< Or any name, for messages.
  std::map<std::string, std::vector<std::string>> values;
  std::map<std::string, int> lines;
};

KeyValues read_key_values(const std::filesystem::path& file);
/// The same, within the size limit of a parameter file.
KeyValues read_parameter_keys(const std::filesystem::path& file);
/// Of format_transform_file(), without an initial transform.
KeyValues transform_key_values(const Link& link, const Grid& grid, const ResultSettings& result);

/// The text of a file of these keys, as TOML if its name says so. Unless `initial` is empty, it links to
/// that.
std::string format_key_values(KeyValues keys, const std::filesystem::path& initial);

/// A parameter file, and every file that its keys name.
std::vector<std::filesystem::path> files_read_for(const KeyValues& keys);

ParameterFile parse_parameters(const KeyValues& keys, int dimension);
/// The first applies first, and only its link to an initial file is followed.
TransformFile parse_transforms(std::span<const KeyValues> chain);

}  // namespace voxwarp::params
