#include "files/pending_file.h"

#include <algorithm>
#include <random>
#include <utility>

#include "core/platform/process.h"
#include "files/refuse.h"

namespace voxwarp::io {

PendingFile::PendingFile(std::filesystem::path destination) : destination_(std::move(destination)) {
  std::error_code error;
  if (std::filesystem::is_directory(destination_, error)) require(make_error_code(std::errc::is_a_directory));
  std::random_device random;
  do {
    hidden_ =
        destination_.parent_path() / fmt::format(".voxwarp-{}-{:08x}.part", platform::process_id(), random());
    error = file_.create(hidden_);
  } while (error == std::errc::file_exists);
  require(error);
}

PendingFile::~PendingFile() {
  if (std::error_code ignored; !committed_) std::filesystem::remove(hidden_, ignored);
}

void PendingFile::write(std::int64_t offset, std::span<const std::byte> bytes) {
  require(file_.write(offset, bytes));
  size_ = std::max(size_, offset + std::ssize(bytes));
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
  require(file_.close());
  std::error_code error;
  std::filesystem::rename(hidden_, destination_, error);
  require(error);
  committed_ = true;
}

void commit_pair(PendingFile& header, PendingFile& voxels) {
  header.require(header.file_.close());
  voxels.require(voxels.file_.close());
  const PendingFile old_header(header.destination_);
  std::error_code absent;
  std::filesystem::rename(header.destination_, old_header.hidden_, absent);
  if (absent != std::errc::no_such_file_or_directory) header.require(absent);
  try {
    voxels.commit();
  } catch (const OutputError&) {
    if (!absent) std::filesystem::rename(old_header.hidden_, header.destination_, absent);
    throw;
  }
  header.commit();
}

void PendingFile::require(std::error_code error) const {
  if (error) refuse_output(destination_, "{}", error.message());
}

}  // namespace voxwarp::io
