#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>

#include "core/platform/file.h"

namespace voxwarp::io {

/// A new file under a hidden name beside its destination. It is deleted unless it is committed.
/// Failures are OutputError, and name the destination.
class PendingFile {
 public:
  explicit PendingFile(std::filesystem::path destination);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  const std::filesystem::path& hidden_path() const { return hidden_; }
  const std::filesystem::path& destination() const { return destination_; }
  /// The end of the furthest write.
  std::int64_t size() const { return size_; }

  void write(std::int64_t offset, std::span<const std::byte> bytes);
  void write(std::int64_t offset, std::string_view text) { write(offset, std::as_bytes(std::span(text))); }
  void append(std::span<const std::byte> bytes) { write(size_, bytes); }
  void append(std::string_view text) { write(size_, text); }
  void append(const PendingFile& other);

  /// Moves the file to its destination, in one step.
  void commit();

  /// Commits a header and the voxels that it describes. At no moment do the two destinations hold a header of
  /// one image and the voxels of another.
  friend void commit_pair(PendingFile& header, PendingFile& voxels);

 private:
  void require(std::error_code error) const;

  std::filesystem::path destination_;
  std::filesystem::path hidden_;
  NewFile file_;
  std::int64_t size_ = 0;
  bool committed_ = false;
};

}  // namespace voxwarp::io
