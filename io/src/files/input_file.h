#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

namespace voxwarp::io {

/// A regular file that several threads may read at once. Failures are InputError.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  const std::filesystem::path& path() const { return path_; }
  std::int64_t size() const { return size_; }

  /// Fills the whole of `bytes`.
  void read(std::int64_t offset, std::span<std::byte> bytes) const;

  /// Up to `most` bytes; fewer where the file ends.
  std::string text(std::int64_t offset, std::int64_t most) const;

 private:
  std::filesystem::path path_;
  int descriptor_;
  std::int64_t size_ = 0;
};

}  // namespace voxwarp::io
