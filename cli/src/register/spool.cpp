#include "register/spool.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "core/error.h"

namespace voxwarp::cli {

Spool::Spool(const std::filesystem::path& folder) : folder_(folder) {
  std::string name = folder / ".voxwarp-XXXXXX";
  if (const int descriptor = mkstemp(name.data()); descriptor >= 0) {
    stream_.open(name, std::ios::in | std::ios::out | std::ios::binary);
    close(descriptor);
    unlink(name.c_str());
  }
  check();
}

void Spool::push(std::span<const double> numbers) {
  stream_.write(reinterpret_cast<const char*>(numbers.data()), std::ssize(std::as_bytes(numbers))).flush();
  check();
}

void Spool::pop(std::span<double> numbers) {
  if (!std::exchange(popping_, true)) stream_.seekg(0);
  stream_.read(reinterpret_cast<char*>(numbers.data()), std::ssize(std::as_bytes(numbers)));
  check();
}

void Spool::check() const {
  if (stream_.is_open() && stream_) return;
  throw OutputError(fmt::format("{}: cannot hold the transform of each iteration: {}", folder_.string(),
                                std::strerror(errno)));
}

}  // namespace voxwarp::cli
