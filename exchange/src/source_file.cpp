#include "source_file.h"

#include <cerrno>
#include <charconv>
#include <cmath>
#include <fstream>

#include "core/error.h"

namespace voxwarp::exchange {
namespace {

bool is_white(char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; }
bool is_control(char c) { return static_cast<unsigned char>(c) < ' ' || c == '\x7f'; }

}  // namespace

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
  std::string line = fmt::format("{}: {}", path_.string(), text);
  std::replace_if(line.begin(), line.end(), is_control, '?');
  return line;
}

void SourceFile::throw_error(std::string_view problem) const { throw InputError(message(problem)); }

std::string ending_of(const std::filesystem::path& file) { return in_lower_case(file.extension().string()); }

std::string in_lower_case(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

std::string quote(std::string_view text) {
  constexpr std::size_t kLongest = 80;
  std::string start(text.substr(0, kLongest));
  for (char& c : start) {
    if (is_control(c) || static_cast<unsigned char>(c) >= 0x80) c = '?';
  }
  return fmt::format("\"{}{}\"", start, text.size() > kLongest ? "..." : "");
}

std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line(
      text.begin(), std::find_if(text.begin(), text.end(), [](char c) { return c == '\n' || c == '\r'; }));
  text.remove_prefix(line.size());
  if (!text.empty()) text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
  return line;
}

std::string_view take_word(std::string_view& text) {
  const auto first = std::find_if_not(text.begin(), text.end(), is_white);
  const auto last = std::find_if(first, text.end(), is_white);
  text = {last, text.end()};
  return {first, last};
}

std::optional<double> finite_number(std::string_view word) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  double value = 0;
  const char* end = word.data() + word.size();
  const std::from_chars_result result = std::from_chars(word.data(), end, value);
  if (result.ec != std::errc{} || result.ptr != end || !std::isfinite(value)) return std::nullopt;
  return value;
}

}  // namespace voxwarp::exchange
