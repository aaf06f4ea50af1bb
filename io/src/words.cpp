#include "words.h"

#include <algorithm>
#include <charconv>

namespace voxwarp::io {
namespace {

constexpr std::string_view kBlanks = " \t\r\n";

std::string shift_letters(std::string_view text, char from_a, char to_a) {
  std::string shifted(text);
  for (char& c : shifted) {
    if (c >= from_a && c <= from_a + ('z' - 'a')) c = static_cast<char>(c - from_a + to_a);
  }
  return shifted;
}

void skip_blanks(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
}

}  // namespace

std::string lower_case(std::string_view text) { return shift_letters(text, 'A', 'a'); }
std::string upper_case(std::string_view text) { return shift_letters(text, 'a', 'A'); }

std::string_view trimmed(std::string_view text) {
  skip_blanks(text);
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::string_view take_word(std::string_view& text) {
  skip_blanks(text);
  const std::string_view word = text.substr(0, text.find_first_of(kBlanks));
  text.remove_prefix(word.size());
  return word;
}

std::optional<double> to_number(std::string_view word) {
  if (word.starts_with('+')) word.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error != std::errc() || end != word.data() + word.size()) return std::nullopt;
  return value;
}

}  // namespace voxwarp::io
