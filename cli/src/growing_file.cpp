#include "growing_file.h"

#include <fmt/core.h>

#include <cerrno>
#include <cstring>

#include "core/error.h"

namespace voxwarp::cli {

GrowingFile::GrowingFile(const std::filesystem::path& file) : file_(file), stream_(file, std::ios::binary) {
  check();
}

void GrowingFile::append(std::string_view text) {
  stream_ << text << std::flush;
  check();
}

void GrowingFile::check() const {
  if (!stream_)
    throw OutputError(fmt::format("{}: cannot be written: {}", file_.string(), std::strerror(errno)));
}

}  // namespace voxwarp::cli
