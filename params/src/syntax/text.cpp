#include "syntax/text.h"

#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <fstream>
#include <limits>

#include "core/error.h"
#include "io/image_file.h"

namespace voxwarp::params {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

[[noreturn]] void fail(const std::filesystem::path& file, std::string_view problem) {
  throw InputError(one_line(fmt::format("{}: {}", file.string(), problem)));
}

}  // namespace

std::string read_bytes(const std::filesystem::path& file, std::size_t limit) {
  std::error_code error;
  if (std::filesystem::is_directory(file, error)) fail(file, "is a folder; name a file in it");
  std::ifstream stream(file, std::ios::binary);
  if (!stream) fail(file, "cannot be opened: " + std::generic_category().message(errno));

  const std::string too_large = fmt::format("is larger than {} MiB; is it the right file?", limit >> 20);
  std::string bytes;
  // A pipe has no size, so the loop checks too.
  if (const std::uintmax_t size = std::filesystem::file_size(file, error); !error) {
    if (size > limit) fail(file, too_large);
    bytes.reserve(size);
  }
  std::array<char, 65536> block;
  while (stream.read(block.data(), block.size()) || stream.gcount() > 0) {
    bytes.append(block.data(), static_cast<std::size_t>(stream.gcount()));
    if (bytes.size() > limit) fail(file, too_large);
  }
  if (stream.bad()) fail(file, "cannot be read to its end");
  return bytes;
}

std::string read_text(const std::filesystem::path& file, std::size_t limit) {
  std::string text = read_bytes(file, limit);
  if (text.find('\0') != std::string::npos) {
    const std::optional<std::string> kind = io::kind_of_file(file);
    // Without its mark, UTF-16 shows by a NUL beside each ASCII character.
    const bool wide = kind ? kind->starts_with("UTF-16")
                           : text.size() >= 4 && (text[0] == 0) != (text[1] == 0) &&
                                 (text[0] == 0) == (text[2] == 0) && (text[1] == 0) == (text[3] == 0);
    if (wide) fail(file, "is UTF-16; save it as UTF-8");
    fail(file, kind ? fmt::format("is {}, not a text file", *kind)
                    : "holds a NUL byte, so it is not a text file in UTF-8");
  }
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  return text;
}

std::optional<std::string_view> kind_of_text(std::string_view text) {
  const std::string_view start = trimmed(text.substr(0, 4096));
  const auto has = [&](std::string_view part) { return start.find(part) != std::string_view::npos; };
  if (start.starts_with("#Insight Transform")) return "a transform file of ITK";
  if (has("nxforms")) return "a transform file of FreeSurfer";
  if (has("(TransformParameters ")) return "a transform file of elastix";
  if (has("(Transform ")) return "a parameter file";
  if (start.starts_with('{')) return "JSON";
  if (start.starts_with("x,y") || start.starts_with("point\n") || start.starts_with("# Markups"))
    return "a file of points";
  return std::nullopt;
}

std::optional<std::string_view> Lines::next() {
  if (rest_.empty()) return std::nullopt;
  if (number_ < std::numeric_limits<int>::max()) ++number_;
  return take_line(rest_);
}

std::size_t space_length(std::string_view text) {
  if (text.empty()) return 0;
  if (text[0] == ' ' || text[0] == '\t') return 1;
  if (static_cast<unsigned char>(text[0]) < 0x80) return 0;
  // No-break spaces: plain, narrow, and of zero width, which is the mark that joined files keep inside.
  for (const std::string_view space : {"\xC2\xA0", "\xE2\x80\xAF", kByteOrderMark.data()}) {
    if (text.starts_with(space)) return space.size();
  }
  return 0;
}

void skip_spaces(std::string_view& text) {
  while (const std::size_t length = space_length(text)) text.remove_prefix(length);
}

std::string not_a_number(std::string_view text) {
  const bool comma = text.find(',') != std::string_view::npos;
  return excerpt(text) + " is not a finite number" +
         (comma ? "; write decimals with a point, and put spaces between values" : "");
}

void append_decimal(std::string& text, double value) {
  std::array<char, 400> digits;  // The smallest double takes 327 characters.
  char* const first = digits.data();
  const char* end = std::to_chars(first, first + digits.size(), value, std::chars_format::fixed).ptr;
  text.append(first, static_cast<std::size_t>(end - first));
}

}  // namespace voxwarp::params
