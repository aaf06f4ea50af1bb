#include "source_file.h"

#include <algorithm>

#include "core/error.h"
#include "core/platform/file.h"

namespace voxwarp::exchange {

std::string SourceFile::read(std::size_t most) const {
  const InputFile file(path_);
  return file.text(0, static_cast<std::int64_t>(std::min<std::uint64_t>(file.size(), most)));
}

std::string SourceFile::message(std::string_view text) const {
  return one_line(fmt::format("{}: {}", path_.string(), text));
}

void SourceFile::throw_error(std::string_view problem) const { throw InputError(message(problem)); }

}  // namespace voxwarp::exchange
