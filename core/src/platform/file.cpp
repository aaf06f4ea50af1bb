#include "core/platform/file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "core/error.h"

namespace voxwarp {
namespace {

std::error_code last_file_error() { return {errno, std::generic_category()}; }

[[noreturn]] void refuse_file(const std::filesystem::path& path, const std::string& problem) {
  throw InputError(path.string() + ": " + problem);
}

}  // namespace

// Without O_NONBLOCK, opening a named pipe would wait for a writer before it could be refused.
InputFile::InputFile(std::filesystem::path path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) refuse_file(path_, "cannot be opened: " + last_file_error().message());
  struct stat status {};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    refuse_file(path_, S_ISDIR(status.st_mode) ? "is a folder; name a file in it" : "is not a regular file");
  }
  size_ = status.st_size;
}

InputFile::~InputFile() { close(descriptor_); }

void InputFile::read(std::int64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pread(descriptor_, bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) refuse_file(path_, "cannot be read: " + last_file_error().message());
    if (count == 0) refuse_file(path_, fmt::format("is truncated: it ends before byte {}", offset + 1));
    bytes = bytes.subspan(count);
    offset += count;
  }
}

std::string InputFile::text(std::int64_t offset, std::int64_t most) const {
  std::string bytes(std::clamp<std::int64_t>(size_ - offset, 0, most), '\0');
  read(offset, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

// mkstemp would make the file private to its owner, whatever the umask.
std::error_code NewFile::create(const std::filesystem::path& path) {
  descriptor_ = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  return descriptor_ < 0 ? last_file_error() : std::error_code();
}

std::error_code NewFile::write(std::int64_t offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(descriptor_, bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return count < 0 ? last_file_error() : make_error_code(std::errc::no_space_on_device);
    bytes = bytes.subspan(count);
    offset += count;
  }
  return {};
}

std::error_code NewFile::close() {
  return descriptor_ >= 0 && ::close(std::exchange(descriptor_, -1)) != 0 ? last_file_error()
                                                                          : std::error_code();
}

}  // namespace voxwarp
