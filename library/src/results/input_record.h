#pragma once

#include <filesystem>
#include <string>

#include "voxwarp/inputs.h"

namespace voxwarp::library {

/// Of a file's size and a sample of its bytes. It tells another file under the same name, and costs the same
/// for any size. Empty for a folder.
std::string fingerprint_of(const std::filesystem::path& file);

/// In summary.json, in the order of the enumeration.
constexpr std::array<std::string_view, 3> kCalibrationNames{"declared", "itk", "itk_in_plane"};

/// How to find an input of a run again.
struct InputRecord {
  std::filesystem::path path;  ///< Absolute. Empty for an image in memory.
  std::string fingerprint;
  ReadSettings reading;

  static InputRecord of(const ImageInput& image, int level);

  std::filesystem::path relative_to(const std::filesystem::path& results) const;
  /// Where it was, or else `moved`, where it is if it has moved with the results. The InputError says that
  /// `flag` can name it.
  std::filesystem::path find(const std::filesystem::path& moved, const char* flag) const;
};

}  // namespace voxwarp::library
