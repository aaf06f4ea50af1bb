#include "core/platform/locked_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace voxwarp::platform {
namespace {

[[noreturn]] void throw_errno(int code = errno) { throw std::system_error(code, std::generic_category()); }

void remove_name(const std::filesystem::path& file) {
  if (unlink(file.c_str()) != 0 && errno != ENOENT) throw_errno();
}

}  // namespace

std::unique_ptr<LockedFile> LockedFile::take(const std::filesystem::path& file) {
  constexpr int kFlags = O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
  while (true) {
    struct stat named {};
    if (lstat(file.c_str(), &named) == 0 && !S_ISREG(named.st_mode)) remove_name(file);
    int descriptor = open(file.c_str(), O_RDWR | O_CREAT | kFlags, 0666);
    const int failure = descriptor < 0 ? errno : 0;
    // A file that another user has left can still show whether it is in use.
    if (failure == EACCES) descriptor = open(file.c_str(), O_RDONLY | kFlags);
    if (descriptor < 0) throw_errno(failure);
    std::unique_ptr<LockedFile> taken(new LockedFile(std::filesystem::absolute(file), descriptor));
    taken->is_exclusive_ = flock(descriptor, LOCK_EX | LOCK_NB) == 0;
    if (!taken->is_exclusive_ && errno == EWOULDBLOCK) return nullptr;

    struct stat opened {};
    if (fstat(descriptor, &opened) != 0) throw_errno();
    // Its last owner may have removed the name meanwhile.
    if (lstat(file.c_str(), &named) != 0 || named.st_ino != opened.st_ino) continue;
    if (failure == 0 && opened.st_nlink <= 1) {
      if (opened.st_size > 0 && ftruncate(descriptor, 0) != 0) throw_errno();
      return taken;
    }
    remove_name(file);
  }
}

LockedFile::~LockedFile() {
  // A forked process may still have the descriptor, so closing it would not end the lock.
  if (is_exclusive_) flock(descriptor_, LOCK_UN);
  close(descriptor_);
}

void LockedFile::append(std::string_view text) const {
  while (!text.empty()) {
    const ssize_t count = write(descriptor_, text.data(), text.size());
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) throw_errno(count < 0 ? errno : ENOSPC);
    text.remove_prefix(count);
  }
}

void LockedFile::remove() const noexcept { unlink(file_.c_str()); }

}  // namespace voxwarp::platform
