#pragma once

#include <filesystem>
#include <fstream>
#include <string_view>

namespace voxwarp::cli {

/// A log or table, which can be read while it grows and stays if the run fails. Failures are OutputError.
class GrowingFile {
 public:
  explicit GrowingFile(const std::filesystem::path& file);
  void append(std::string_view text);
  const std::filesystem::path& path() const { return file_; }

 private:
  void check() const;

  std::filesystem::path file_;
  std::ofstream stream_;
};

}  // namespace voxwarp::cli
