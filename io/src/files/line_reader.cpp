#include "files/line_reader.h"

#include <algorithm>

#include "core/text.h"

namespace voxwarp::io {

std::optional<std::string> LineReader::next() {
  constexpr std::int64_t kLeastStep = 4096;
  constexpr std::int64_t kLongestLine = 16 << 20;
  if (at_end()) return std::nullopt;
  while (ahead_.find('\n') == std::string::npos && offset_ + std::ssize(ahead_) < file_.size()) {
    if (std::ssize(ahead_) > kLongestLine) return std::nullopt;
    ahead_ += file_.text(offset_ + std::ssize(ahead_), std::max(kLeastStep, std::ssize(ahead_)));
  }
  const std::size_t length = std::min(ahead_.find('\n'), ahead_.size() - 1) + 1;
  std::string line(trimmed(std::string_view(ahead_).substr(0, length)));
  ahead_.erase(0, length);
  offset_ += static_cast<std::int64_t>(length);
  return line;
}

}  // namespace voxwarp::io
