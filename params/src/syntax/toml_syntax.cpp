// The TOML form: Key = value, or Key = [value, value]
#include <fmt/format.h>
#include <toml++/toml.h>

#include "syntax/document.h"
#include "syntax/text.h"

namespace voxwarp::params {
namespace {

constexpr std::size_t kMaxDots = 2000;

/// The dots that are not decimal points. toml++ recurses once for each dot in a key, without a limit.
std::size_t count_loose_dots(std::string_view text) {
  std::size_t count = 0;
  for (std::size_t at = text.find('.'); at != std::string_view::npos; at = text.find('.', at + 1)) {
    const std::size_t end = text.find_first_not_of("0123456789eE+-_ \t", at + 1);
    if (end != std::string_view::npos &&
        std::string_view(",]#\r\n").find(text[end]) == std::string_view::npos) {
      ++count;
    }
  }
  return count;
}

std::optional<std::string> text_of(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* flag = node.as_boolean()) return flag->get() ? "true" : "false";
  if (const auto* whole = node.as_integer()) return fmt::to_string(whole->get());
  if (const auto* real = node.as_floating_point()) return fmt::to_string(real->get());
  return std::nullopt;
}

}  // namespace

void Document::parse_toml(std::string_view text) {
  if (count_loose_dots(text) > kMaxDots) {
    fail(0, fmt::format("has over {} dots that are not decimal points; keys cannot be nested", kMaxDots));
  }
  Lines lines(text);
  for (auto line = lines.next(); line && line->starts_with("# ") && heading_.size() < kMaxKeys;
       line = lines.next()) {
    heading_.emplace_back(line->substr(2));
  }
  toml::table table;
  try {
    table = toml::parse(text);
  } catch (const toml::parse_error& error) {
    fail(static_cast<int>(error.source().begin.line), fmt::format("is not TOML: {}", error.description()));
  }
  for (const auto& [key, node] : table) {
    Entry entry = start_entry(key.str(), static_cast<int>(key.source().begin.line));
    const auto add = [&](const toml::node& item) {
      const auto value = text_of(item);
      if (!value) fail(entry, "must be a string, number or boolean, or one flat list of them");
      add_value(entry, *value);
    };
    if (const toml::array* list = node.as_array()) {
      for (const toml::node& item : *list) add(item);
    } else {
      add(node);
    }
    add_entry(std::move(entry));
  }
}

}  // namespace voxwarp::params
