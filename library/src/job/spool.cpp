#include "job/spool.h"

#include <fmt/core.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "core/error.h"

namespace voxwarp::library {

Spool::Spool(const std::filesystem::path& file, std::filesystem::path folder)
    : folder_(std::move(folder)),
      stream_(file, std::ios::in | std::ios::out | std::ios::trunc | std::ios::binary) {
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

}  // namespace voxwarp::library
