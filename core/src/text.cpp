#include "core/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace voxwarp {
namespace {

bool is_white_space(char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; }

std::string shift_letters(std::string_view text, char from_a, char to_a) {
  std::string shifted(text);
  for (char& c : shifted) {
    if (c >= from_a && c <= from_a + ('z' - 'a')) c = static_cast<char>(c - from_a + to_a);
  }
  return shifted;
}

}  // namespace

std::string lower_case(std::string_view text) { return shift_letters(text, 'A', 'a'); }
std::string upper_case(std::string_view text) { return shift_letters(text, 'a', 'A'); }

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_white_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_white_space(text.back())) text.remove_suffix(1);
  return text;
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
  const auto first = std::find_if_not(text.begin(), text.end(), is_white_space);
  const auto last = std::find_if(first, text.end(), is_white_space);
  text = {last, text.end()};
  return {first, last};
}

std::vector<std::string_view> split_words(std::string_view text) {
  std::vector<std::string_view> words;
  for (auto word = take_word(text); !word.empty(); word = take_word(text)) words.push_back(word);
  return words;
}

std::optional<double> to_number(std::string_view word) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error != std::errc() || end != word.data() + word.size()) return std::nullopt;
  return value;
}

std::optional<double> finite_number(std::string_view word) {
  const std::optional<double> number = to_number(word);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

std::string extension_of(const std::filesystem::path& file) { return lower_case(file.extension().string()); }

bool has_extension(const std::filesystem::path& file, std::string_view extension) {
  return lower_case(file.filename().string()).ends_with(extension);
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 80;
  std::string result = "\"";
  for (const char c : text.substr(0, kLongest)) {
    const auto byte = static_cast<unsigned char>(c);
    result += is_control(c) || byte >= 0x80 ? fmt::format("\\x{:02X}", byte) : std::string(1, c);
  }
  return result + (text.size() > kLongest ? "...\"" : "\"");
}

std::string one_line(std::string_view text) {
  std::string result(text);
  std::replace_if(result.begin(), result.end(), is_control, '?');
  return result;
}

}  // namespace voxwarp
