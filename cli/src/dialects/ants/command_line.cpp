#include "dialects/ants/command_line.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "voxwarp/errors.h"
#include "voxwarp/program.h"

namespace voxwarp::cli::ants {
namespace {

std::string without_blanks(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t");
  return first == std::string_view::npos
             ? ""
             : std::string(text.substr(first, text.find_last_not_of(" \t") + 1 - first));
}

std::vector<std::string> cut_at(char separator, std::string_view text) {
  std::vector<std::string> pieces;
  for (std::size_t start = 0, end = 0; end != std::string_view::npos; start = end + 1) {
    end = text.find(separator, start);
    pieces.push_back(without_blanks(text.substr(start, end - start)));
  }
  return pieces;
}

template <class Number>
std::optional<Number> whole_word_as(std::string_view word) {
  if (word.starts_with('+')) word.remove_prefix(1);
  Number number{};
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  return error == std::errc() && end == word.data() + word.size() ? std::optional(number) : std::nullopt;
}

/// Joins the words from one that opens a bracket to the one that closes it, with nothing between them.
std::vector<std::string> joined_words(const std::vector<std::string>& words) {
  constexpr std::string_view kOpeners = "{(<", kClosers = "})>";
  std::vector<std::string> joined;
  std::ptrdiff_t depth = 0;
  for (std::string word : words) {
    const bool was_open = depth > 0;
    // A name such as (copy).nii has its own closer.
    const std::size_t opener = word.empty() ? std::string_view::npos : kOpeners.find(word.front());
    if (!was_open && opener != std::string_view::npos && word.find(kClosers[opener]) >= word.size() - 1)
      word.front() = '[';
    depth += std::ranges::count(word, '[') - std::ranges::count(word, ']');
    if (depth > 0 && !word.empty() && kClosers.find(word.back()) != std::string_view::npos) {
      word.back() = ']';
      --depth;
    }
    if (depth < 0) throw UsageError(fmt::format("{}: this ] closes no bracket", word));
    (was_open ? joined.back() : joined.emplace_back()) += word;
  }
  if (depth > 0) throw UsageError(fmt::format("{}: the bracket is never closed", joined.back()));
  return joined;
}

std::string long_name(std::span<const FlagName> flags, const std::string& word) {
  std::vector<std::string_view> names;
  for (const FlagName& flag : flags) {
    if (word == fmt::format("--{}", flag.name) || word == std::string{'-', flag.letter})
      return fmt::format("--{}", flag.name);
    names.push_back(flag.name);
  }
  if (word.find('=') != std::string::npos)
    throw UsageError(fmt::format("{}: put a space in place of the =", word));
  const std::optional<std::string_view> nearest =
      nearest_word(word.substr(std::min(word.size(), word.find_first_not_of('-'))), names);
  throw UsageError(
      fmt::format("{} is unknown; {}", word,
                  nearest ? fmt::format("did you mean --{}?", *nearest) : "--help lists the flags"));
}

Value value_of(const std::string& flag, const std::string& text, int run) {
  const std::string word = without_blanks(text);
  const std::size_t open = word.find('[');
  if (open == std::string::npos || word.back() != ']') return {flag, word, word, {}, run};
  return {flag, word, without_blanks(word.substr(0, open)),
          cut_at(',', word.substr(open + 1, word.size() - open - 2)), run};
}

}  // namespace

std::optional<double> finite_number(std::string_view word) {
  const std::optional<double> read = whole_word_as<double>(word);
  return read && std::isfinite(*read) ? read : std::nullopt;
}

bool same_letters(std::string_view one, std::string_view other) {
  return std::ranges::equal(
      one, other, [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); });
}

void Value::refuse(const std::string& problem) const {
  throw UsageError(fmt::format("{} {}: {}", flag, text, problem));
}

bool Value::is(std::string_view candidate) const { return same_letters(name, candidate); }

std::optional<std::string> Value::parameter(std::size_t number) const {
  return number < parameters.size() && !parameters[number].empty() ? std::optional(parameters[number])
                                                                   : std::nullopt;
}

void Value::allow_parameters(std::size_t most) const {
  if (parameters.size() > most) refuse(fmt::format("it takes at most {} parameters in its brackets", most));
}

double Value::number(const std::string& word) const {
  const std::optional<double> read = finite_number(word);
  if (!read) refuse(fmt::format("\"{}\" is not a number", word));
  return *read;
}

int Value::integer(const std::string& word) const {
  const std::optional<int> read = whole_word_as<int>(word);
  if (!read) refuse(fmt::format("\"{}\" is not a whole number, or is too large", word));
  return *read;
}

bool Value::boolean(const std::string& word) const {
  if (word == "1" || same_letters(word, "true")) return true;
  if (word == "0" || same_letters(word, "false")) return false;
  refuse(fmt::format("\"{}\" is neither 0 nor 1", word));
}

std::vector<double> Value::numbers(const std::string& list) const {
  std::vector<double> read;
  for (const std::string& word : cut_at('x', list)) read.push_back(number(word));
  return read;
}

std::vector<int> Value::integers(const std::string& list) const {
  std::vector<int> read;
  for (const std::string& word : cut_at('x', list)) read.push_back(integer(word));
  return read;
}

CommandLine::CommandLine(std::span<const FlagName> flags, const std::vector<std::string>& words) {
  std::string flag;
  int run = 0;
  bool awaits_value = false;
  const auto end_flag = [&] {
    if (awaits_value) values_.push_back(value_of(flag, "1", run));
  };
  for (const std::string& word : joined_words(words)) {
    // A negative number, or a list that starts with one, is a value.
    if (word.size() > 1 && word[0] == '-' && word[1] != '.' &&
        std::isdigit(static_cast<unsigned char>(word[1])) == 0) {
      end_flag();
      const std::string next = long_name(flags, word);
      run += next != flag ? 1 : 0;
      flag = next;
      awaits_value = true;
      continue;
    }
    if (flag.empty()) throw UsageError(fmt::format("{} follows no flag; --help lists them", word));
    values_.push_back(value_of(flag, word, run));
    awaits_value = false;
  }
  end_flag();
}

std::vector<Value> CommandLine::all(std::string_view flag) const {
  std::vector<Value> found;
  std::ranges::copy_if(values_, std::back_inserter(found),
                       [&](const Value& value) { return value.flag.substr(2) == flag; });
  return found;
}

std::optional<Value> CommandLine::last(std::string_view flag) const {
  const std::vector<Value> found = all(flag);
  return found.empty() ? std::nullopt : std::optional(found.back());
}

Value CommandLine::required(std::string_view flag) const {
  const std::optional<Value> found = last(flag);
  if (!found) throw UsageError(fmt::format("--{} is required", flag));
  return *found;
}

bool CommandLine::is_on(std::string_view flag, bool absent) const {
  const std::optional<Value> found = last(flag);
  return found ? found->boolean(found->text) : absent;
}

}  // namespace voxwarp::cli::ants
