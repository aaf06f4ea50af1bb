// Files that are read and written at any offset.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

namespace voxwarp {

/// A regular file that several threads may read at once. Failures are InputError, and name the file.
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

/// A file that did not exist before, and so is no link to another. Each function returns the system's error.
class NewFile {
 public:
  NewFile() = default;
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;
  ~NewFile() { close(); }

  std::error_code create(const std::filesystem::path& path);
  std::error_code write(std::int64_t offset, std::span<const std::byte> bytes) const;
  /// Network file systems report a full disk only here. Closing twice does no harm.
  std::error_code close();

 private:
  int descriptor_ = -1;
};

}  // namespace voxwarp
