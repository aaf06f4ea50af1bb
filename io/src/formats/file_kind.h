#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace voxwarp::io {

/// kind_of_file() for what is no image that is read, with advice where there is some.
struct ForeignKind {
  std::string_view name;
  std::string_view advice;
};
std::optional<ForeignKind> foreign_kind(const std::filesystem::path& path);

}  // namespace voxwarp::io
