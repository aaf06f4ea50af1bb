#include "params/spelling.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "syntax/text.h"

namespace voxwarp::params {
namespace {

/// Levenshtein's distance.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replace = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replace, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

/// Whether the letters of `word` all occur, in order, in `whole`.
bool abbreviates(std::string_view word, std::string_view whole) {
  for (const char letter : word) {
    const std::size_t at = whole.find(letter);
    if (at == std::string_view::npos) return false;
    whole.remove_prefix(at + 1);
  }
  return true;
}

}  // namespace

std::optional<std::string_view> likely_spelling(std::string_view word,
                                                std::span<const std::string_view> candidates) {
  constexpr std::size_t kLongestWord = 80;
  constexpr std::size_t kShortestAbbreviation = 4;
  if (word.size() > kLongestWord) return std::nullopt;
  const std::string typed = lower_case(word);
  std::optional<std::string_view> best;
  std::size_t best_distance = kLongestWord;
  for (const std::string_view candidate : candidates) {
    const std::string known = lower_case(candidate);
    const std::size_t distance = edit_distance(typed, known);
    const bool close = distance <= (typed.size() + 2) / 4 ||
                       (typed.size() >= kShortestAbbreviation && abbreviates(typed, known));
    if (close && distance < best_distance) {
      best = candidate;
      best_distance = distance;
    }
  }
  return best;
}

std::string unknown_word(std::string_view word, std::span<const std::string_view> candidates) {
  if (const auto likely = likely_spelling(word, candidates)) {
    return fmt::format("{} is unknown; did you mean \"{}\"?", excerpt(word), *likely);
  }
  return fmt::format("{} is unknown; use one of \"{}\"", excerpt(word), fmt::join(candidates, "\", \""));
}

}  // namespace voxwarp::params
