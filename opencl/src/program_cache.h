#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace voxwarp::opencl {

/// One built program on disk. The cache only saves time, so a file that cannot be read or written is no
/// error.
class CachedProgram {
 public:
  /// `identity` is all that the binary depends on: source, options, device and driver.
  CachedProgram(const std::filesystem::path& folder, std::string_view identity);

  bool exists() const {
    std::error_code ignored;
    return std::filesystem::exists(file_, ignored);
  }
  /// Empty if it is missing or damaged: some drivers abort on a damaged binary instead of refusing it.
  std::vector<unsigned char> load() const;
  void store(const std::vector<unsigned char>& binary) const;

 private:
  std::filesystem::path file_;
};

}  // namespace voxwarp::opencl
