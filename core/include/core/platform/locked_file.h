#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

namespace voxwarp::platform {

/// A file that one run at a time has open for writing. The lock ends with the process, however that ends.
/// Failures are std::system_error.
class LockedFile {
 public:
  /// Gives an empty file of this name, or null if another run has it. A link of that name is replaced, and
  /// what it led to is left alone.
  static std::unique_ptr<LockedFile> take(const std::filesystem::path& file);
  LockedFile(const LockedFile&) = delete;
  LockedFile& operator=(const LockedFile&) = delete;
  ~LockedFile();

  /// False on a file system that has no locks, where every run gets the file.
  bool is_exclusive() const { return is_exclusive_; }
  void append(std::string_view text) const;
  /// Takes the name away while the lock still holds.
  void remove() const noexcept;

 private:
  LockedFile(std::filesystem::path file, int descriptor) : file_(std::move(file)), descriptor_(descriptor) {}

  std::filesystem::path file_;
  int descriptor_;
  bool is_exclusive_ = false;
};

}  // namespace voxwarp::platform
