#include "source_file.h"

#include <cerrno>
#include <fstream>

#include "core/error.h"

namespace voxwarp::exchange {

std::string SourceFile::read(std::size_t most) const {
  std::error_code error;
  if (std::filesystem::is_directory(path_, error)) refuse("is a folder; name a file in it");
  const std::uintmax_t size = std::filesystem::file_size(path_, error);
  if (error) refuse("cannot be opened: {}", error.message());
  std::ifstream stream(path_, std::ios::binary);
  if (!stream) refuse("cannot be opened: {}", std::generic_category().message(errno));
  std::string bytes(std::min<std::uintmax_t>(size, most), '\0');
  if (!stream.read(bytes.data(), std::ssize(bytes))) refuse("cannot be read to its end");
  return bytes;
}

std::string SourceFile::message(std::string_view text) const {
  return one_line(fmt::format("{}: {}", path_.string(), text));
}

void SourceFile::throw_error(std::string_view problem) const { throw InputError(message(problem)); }

}  // namespace voxwarp::exchange
