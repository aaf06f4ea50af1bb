#pragma once

#include <fmt/core.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "core/bytes.h"
#include "core/text.h"

namespace voxwarp::exchange {

/// A file to read, and to blame.
class SourceFile {
 public:
  explicit SourceFile(std::filesystem::path path) : path_(std::move(path)) {}

  const std::filesystem::path& path() const { return path_; }
  /// Up to `most` bytes from the start.
  std::string read(std::size_t most = std::string::npos) const;

  /// "<file>: <text>", on one line.
  std::string message(std::string_view text) const;
  template <class... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> problem, Args&&... args) const {
    throw_error(fmt::format(problem, std::forward<Args>(args)...));
  }

 private:
  [[noreturn]] void throw_error(std::string_view problem) const;

  std::filesystem::path path_;
};

}  // namespace voxwarp::exchange
