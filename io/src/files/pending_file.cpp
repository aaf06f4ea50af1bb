#include "files/pending_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <random>
#include <system_error>
#include <utility>

#include "files/input_file.h"
#include "refuse.h"

namespace voxwarp::io {

PendingFile::PendingFile(std::filesystem::path destination, std::string_view ending)
    : destination_(std::move(destination)) {
  std::error_code ignored;
  if (std::filesystem::is_directory(destination_, ignored)) fail(EISDIR);
  // mkstemp would make the file private to its owner, whatever the umask.
  std::random_device random;
  do {
    hidden_ = destination_.parent_path() / fmt::format(".voxwarp-{}-{:08x}{}", getpid(), random(), ending);
    descriptor_ = open(hidden_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  } while (descriptor_ < 0 && errno == EEXIST);
  if (descriptor_ < 0) fail(errno);
}

PendingFile::~PendingFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!committed_) unlink(hidden_.c_str());
}

void PendingFile::write(std::int64_t offset, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(descriptor_, bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) fail(count < 0 ? errno : ENOSPC);
    bytes = bytes.subspan(count);
    offset += count;
  }
  size_ = std::max(size_, offset);
}

void PendingFile::append(const PendingFile& other) {
  constexpr std::int64_t kStep = 1 << 20;
  try {
    const InputFile source(other.hidden_);
    for (std::int64_t offset = 0; offset < source.size(); offset += kStep) append(source.text(offset, kStep));
  } catch (const InputError& error) {
    refuse_output(destination_, "{}", error.what());
  }
}

void PendingFile::commit() {
  finish_writing();
  if (std::rename(hidden_.c_str(), destination_.c_str()) != 0) fail(errno);
  committed_ = true;
}

void commit_pair(PendingFile& header, PendingFile& voxels) {
  header.finish_writing();
  voxels.finish_writing();
  const PendingFile old_header(header.destination_);
  const bool had_header = std::rename(header.destination_.c_str(), old_header.hidden_.c_str()) == 0;
  if (!had_header && errno != ENOENT) header.fail(errno);
  try {
    voxels.commit();
  } catch (const OutputError&) {
    if (had_header) std::rename(old_header.hidden_.c_str(), header.destination_.c_str());
    throw;
  }
  header.commit();
}

// Network file systems report a full disk only on closing.
void PendingFile::finish_writing() {
  if (descriptor_ >= 0 && close(std::exchange(descriptor_, -1)) != 0) fail(errno);
}

void PendingFile::fail(int error) const {
  refuse_output(destination_, "{}", std::generic_category().message(error));
}

}  // namespace voxwarp::io
