#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/platform/file.h"

namespace voxwarp::io {

/// Reads the lines of a text header, and little of the voxels that follow it.
class LineReader {
 public:
  explicit LineReader(const InputFile& file) : file_(file) {}

  /// The next line, trimmed. Nothing at the end of the file, or where it is no longer text.
  std::optional<std::string> next();

  /// Where the next line starts.
  std::int64_t offset() const { return offset_; }
  bool at_end() const { return offset_ == file_.size(); }

 private:
  const InputFile& file_;
  std::string ahead_;  ///< What has been read past offset_.
  std::int64_t offset_ = 0;
};

}  // namespace voxwarp::io
