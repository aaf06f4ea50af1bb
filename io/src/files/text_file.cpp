#include "io/text_file.h"

#include <deque>

#include "files/pending_file.h"

namespace voxwarp::io {

void write_text(const std::filesystem::path& file, std::string_view text) {
  PendingFile pending(file);
  pending.append(text);
  pending.commit();
}

void check_creatable(const std::filesystem::path& file) { const PendingFile trial(file); }

void write_texts(std::span<const TextFile> files) {
  std::deque<PendingFile> pending;
  for (const TextFile& file : files) pending.emplace_back(file.file).append(file.text);
  for (PendingFile& file : pending) file.commit();
}

}  // namespace voxwarp::io
