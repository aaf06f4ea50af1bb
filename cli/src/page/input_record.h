#pragma once

#include <filesystem>
#include <string>

namespace voxwarp::cli {

/// How to find an input of a run again.
struct InputRecord {
  std::filesystem::path path;      ///< Absolute.
  std::filesystem::path relative;  ///< From the folder of the results.
  std::string fingerprint;         ///< Of its size and a sample of its bytes. Empty for a folder.

  static InputRecord of(const std::filesystem::path& file, const std::filesystem::path& results);

  /// Where it was, or else where it is if it has moved with `results`. The InputError says that `flag` can
  /// name it.
  std::filesystem::path find(const std::filesystem::path& results, const char* flag) const;
};

}  // namespace voxwarp::cli
