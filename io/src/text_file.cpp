#include "io/text_file.h"

#include "pending_file.h"

namespace voxwarp::io {

void write_text(const std::filesystem::path& file, std::string_view text) {
  PendingFile pending(file);
  pending.append(text);
  pending.commit();
}

}  // namespace voxwarp::io
