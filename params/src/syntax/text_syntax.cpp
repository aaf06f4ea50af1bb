// The text form: (Key value "value") // comment
#include <charconv>
#include <cmath>

#include "syntax/document.h"
#include "syntax/text.h"

namespace voxwarp::params {
namespace {

constexpr std::size_t kMaxHeadingLines = 8;

/// The length of the curly double quote, U+201C to U+201F, that starts `text`, or 0.
std::size_t curly_quote_length(std::string_view text) {
  if (text.size() < 3 || !text.starts_with("\xE2\x80")) return 0;
  const auto last = static_cast<unsigned char>(text[2]);
  return last >= 0x9C && last <= 0x9F ? 3 : 0;
}

std::size_t quote_length(std::string_view text) {
  return text.starts_with('"') ? 1 : curly_quote_length(text);
}

bool ends_line(std::string_view text) { return text.empty() || text.starts_with("//"); }

std::string_view take_word(std::string_view& text) {
  const std::string_view start = text;
  while (!ends_line(text) && text[0] != ')' && text[0] != '(' && space_length(text) == 0 &&
         quote_length(text) == 0) {
    text.remove_prefix(1);
  }
  return start.substr(0, start.size() - text.size());
}

/// Takes a value from its opening quote to its closing one. Within straight quotes a curly one is part of the
/// value, as it may be of a path, unless it stands before a closing parenthesis.
std::optional<std::string_view> take_quoted(std::string_view& text) {
  const bool straight = text.starts_with('"');
  text.remove_prefix(quote_length(text));
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::size_t length = quote_length(text.substr(at));
    if (length == 0) continue;
    const std::string_view after = text.substr(at + length);
    if (straight && length > 1 && after != ")") continue;
    const std::string_view value = text.substr(0, at);
    text = after;
    return value;
  }
  return std::nullopt;
}

/// The quick way through a long list: takes numbers for as long as one space follows each.
void take_plain_numbers(std::string_view& text, std::vector<double>& numbers) {
  const char* at = text.data();
  const char* const end = at + text.size();
  while (true) {
    double value = 0;
    const std::from_chars_result result = std::from_chars(at, end, value);
    if (result.ec != std::errc{} || result.ptr == end || *result.ptr != ' ' || !std::isfinite(value)) break;
    numbers.push_back(value);
    at = result.ptr + 1;
  }
  text = {at, end};
}

}  // namespace

void Document::parse_entry(std::string_view& rest, int line) {
  rest.remove_prefix(1);
  skip_spaces(rest);
  const std::string_view start = rest;
  const std::string_view key = take_word(rest);
  Entry entry = start_entry(key.empty() ? start : key, line);
  const bool bulk = key == kBulkKey;
  bool has_value = bulk;  // Some transforms have no parameters.
  while (true) {
    if (bulk) take_plain_numbers(rest, entry.numbers);
    if (const std::size_t space = space_length(rest)) {
      rest.remove_prefix(space);
      continue;
    }
    if (rest.starts_with(')')) break;
    if (ends_line(rest) || rest[0] == '(')
      fail(entry, "lacks its \")\"; an entry ends on the line where it starts");
    const auto value = quote_length(rest) > 0 ? take_quoted(rest) : take_word(rest);
    if (!value) fail(entry, "has a quote that is not closed");
    add_value(entry, *value);
    has_value = true;
  }
  rest.remove_prefix(1);
  if (!has_value) fail(entry, "has no value; give one, or remove the entry");
  add_entry(std::move(entry));
}

void Document::parse_text(std::string_view text) {
  Lines lines(text);
  while (const auto line = lines.next()) {
    std::string_view rest = *line;
    if (entries_.empty() && rest.starts_with("// ") && heading_.size() < kMaxHeadingLines) {
      heading_.emplace_back(rest.substr(3));
    }
    for (skip_spaces(rest); !ends_line(rest); skip_spaces(rest)) {
      if (rest[0] != '(') {
        const std::string_view kind = kind_of_text(text).value_or("");
        if (!kind.empty() && text.find("(Transform ") == std::string_view::npos)
          fail(0, fmt::format("is {}, where a file of elastix's keys is needed", kind));
        fail(lines.number(),
             excerpt(rest) + " stands outside parentheses; write (Key value), and start a comment with //");
      }
      parse_entry(rest, lines.number());
    }
  }
}

}  // namespace voxwarp::params
