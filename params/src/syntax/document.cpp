#include "syntax/document.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/error.h"
#include "options/keys.h"
#include "params/key_values.h"
#include "params/spelling.h"
#include "syntax/text.h"

namespace voxwarp::params {

Document::Document(const std::filesystem::path& file, std::size_t byte_limit)
    : Document(file, read_text(file, byte_limit)) {}

Document::Document(const std::filesystem::path& file, std::string_view text) : file_(file) {
  if (has_extension(file, ".toml")) {
    parse_toml(text);
  } else {
    parse_text(text);
  }
}

Document::Document(const KeyValues& keys) : file_(keys.file) {
  for (const auto& [key, values] : keys.values) {
    const auto line = keys.lines.find(key);
    Entry entry = start_entry(key, line != keys.lines.end() ? line->second : 0);
    for (const std::string& value : values) add_value(entry, value);
    add_entry(std::move(entry));
  }
}

KeyValues Document::key_values() const {
  KeyValues keys{file_};
  for (const auto& [key, entry] : entries_) {
    std::vector<std::string>& values = keys.values[key] = entry.values;
    for (const double number : entry.numbers) values.push_back(fmt::to_string(number));
    keys.lines[key] = entry.line;
  }
  return keys;
}

KeyValues read_key_values(const std::filesystem::path& file) {
  return Document(file, kMaxDataFileBytes).key_values();
}

KeyValues read_parameter_keys(const std::filesystem::path& file) {
  return Document(file, kMaxParameterFileBytes).key_values();
}

KeyValues transform_key_values(const Link& link, const Grid& grid, const ResultSettings& result) {
  // From the root, no field is beside the file, so its name stays absolute.
  const std::filesystem::path file = "/transform.txt";
  return Document(file, format_transform_file(file, link, {}, grid, result)).key_values();
}

const Entry* Document::find(std::string_view key) const {
  const auto found = entries_.find(key);
  return found == entries_.end() ? nullptr : &found->second;
}

const Entry& Document::require(std::string_view key, std::string_view example) const {
  if (const Entry* entry = find(key)) return *entry;
  for (const auto& [name, entry] : entries_) {
    if (!identify_key(name) && likely_spelling(name, {&key, 1})) {
      fail(entry, fmt::format("is unknown, and {0} is missing; did you mean {0}?", key));
    }
  }
  fail(0, fmt::format("{0} is missing; add it, as in ({0} {1})", key, example));
}

std::vector<double> Document::take_numbers() {
  const auto found = entries_.find(kBulkKey);
  return found == entries_.end() ? std::vector<double>{} : std::move(found->second.numbers);
}

std::string Document::located(int line, std::string_view problem) const {
  return one_line(line > 0 ? fmt::format("{}:{}: {}", file_.string(), line, problem)
                           : fmt::format("{}: {}", file_.string(), problem));
}

void Document::fail(int line, std::string_view problem) const { throw InputError(located(line, problem)); }

void Document::fail(const Entry& entry, std::string_view problem) const {
  fail(entry.line, fmt::format("{} {}", entry.key, problem));
}

void Document::warn(const Entry& entry, std::string_view problem) {
  warnings_.emplace(entry.line, fmt::format("{} {}", entry.key, problem));
}

std::vector<std::string> Document::warnings() const {
  std::vector<std::string> result;
  result.reserve(warnings_.size());
  for (const auto& [line, problem] : warnings_) result.push_back(located(line, problem));
  return result;
}

Entry Document::start_entry(std::string_view key, int line) const {
  const auto allowed = [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '-'; };
  if (key.empty() || key.size() > kMaxKeyBytes || !std::all_of(key.begin(), key.end(), allowed)) {
    fail(line, fmt::format("{} is not a key; a key is 1 to {} letters, digits, _ and -, without quotes",
                           excerpt(key), kMaxKeyBytes));
  }
  return {std::string(key), line};
}

void Document::add_value(Entry& entry, std::string_view value) {
  if (value.empty()) return;  // As in elastix.
  if (entry.key == kBulkKey) {
    if (const auto number = finite_number(value)) return entry.numbers.push_back(*number);
  }
  if (value.size() > kMaxValueBytes) fail(entry, fmt::format("has a value of over {} bytes", kMaxValueBytes));
  if (++value_count_ > kMaxValues) fail(entry, fmt::format("takes the file past {} values", kMaxValues));
  entry.values.emplace_back(value);
}

void Document::add_entry(Entry entry) {
  if (entry.values.empty() && entry.key != kBulkKey) return;
  if (const Entry* first = find(entry.key)) {
    if (first->values == entry.values && first->numbers == entry.numbers) return;
    fail(entry, fmt::format("has another value on line {}; remove one of them", first->line));
  }
  if (entries_.size() == kMaxKeys) fail(entry, fmt::format("takes the file past {} keys", kMaxKeys));
  std::string key = entry.key;
  entries_.emplace(std::move(key), std::move(entry));
}

}  // namespace voxwarp::params
