#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace voxwarp::testing {

/// A reader of one kind of file. On any bytes it must return, or throw InputError with one line.
struct FuzzTarget {
  std::string_view name;
  std::string_view extension;
  void (*read)(const std::filesystem::path& file);
  /// Writes sound files with that extension.
  void (*write_seeds)(const std::filesystem::path& folder, std::string_view extension);
};

const std::vector<FuzzTarget>& fuzz_targets();

}  // namespace voxwarp::testing
