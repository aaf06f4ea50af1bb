#include "points/cells.h"

#include <algorithm>

#include "syntax/text.h"

namespace voxwarp::params {

std::size_t double_quote_length(std::string_view text) {
  if (text.starts_with("\u201C") || text.starts_with("\u201D")) return 3;
  return text.starts_with('"') ? 1 : 0;
}

Cells split_cells(std::string_view row, std::string_view separators) {
  Cells cells(1);
  bool quoted = false;
  while (!row.empty()) {
    const std::size_t quote = double_quote_length(row);
    const std::size_t space = space_length(row);
    const auto separates = [&](char c) { return separators.find(c) != std::string_view::npos; };
    if (quote > 0) {
      quoted = !quoted;
    } else if (!quoted && (separates(row[0]) || (space > 0 && separates(' ')))) {
      cells.emplace_back();
    } else if (space == 0) {
      cells.back() = {cells.back().empty() ? row.data() : cells.back().data(), row.data() + 1};
    }
    row.remove_prefix(std::max({quote, space, std::size_t{1}}));
  }
  return cells;
}

Cells without_empty(Cells cells) {
  std::erase(cells, std::string_view());
  return cells;
}

Cells split_row(std::string_view row) {
  const Cells spaced = without_empty(split_cells(row, " "));
  const auto touch_at_comma = [](std::string_view a, std::string_view b) {
    return a.ends_with(',') || b.starts_with(',');
  };
  const bool by_spaces =
      spaced.size() > 1 && std::adjacent_find(spaced.begin(), spaced.end(), touch_at_comma) == spaced.end();
  if (!by_spaces && row.find(';') == std::string_view::npos) return without_empty(split_cells(row, ", "));
  Cells words = split_cells(row, "; ");
  for (std::string_view& word : words) word = word.substr(0, word.find_last_not_of(',') + 1);
  return without_empty(std::move(words));
}

std::vector<std::string> name_parts(std::string_view name) {
  std::vector<std::string> parts;
  for (const std::string_view part : without_empty(split_cells(name, " _=:;,.+()[]")))
    parts.push_back(lower_case(part));
  return parts;
}

bool mentions(std::string_view name, std::string_view part) {
  const std::vector<std::string> parts = name_parts(name);
  return std::find(parts.begin(), parts.end(), part) != parts.end();
}

bool states_system(std::string_view remark, std::string_view system) {
  constexpr std::string_view kNouns =
      "coordinate coordinates coords convention frame mm orientation space system";
  const std::vector<std::string> words = name_parts(remark);
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i] != system) continue;
    const bool is_last = i + 1 == words.size();
    if (i > 0 && words[i - 1] == "not") continue;
    if (!is_last && (mentions(kNouns, words[i + 1]) || words[i + 1] == "to")) return true;
    if (i > 0 ? mentions(kNouns, words[i - 1]) : is_last) return true;
    if (is_last &&
        mentions("are as in is landmarks physical points scanner slicer to world y z", words[i - 1]))
      return true;
  }
  return false;
}

bool may_group_thousands(std::string_view number) {
  if (number.starts_with('-') || number.starts_with('+')) number.remove_prefix(1);
  const std::string_view whole = number.substr(0, number.find('.'));
  if (whole.size() < 5 || whole.size() % 4 == 0 || whole.starts_with('0')) return false;
  for (std::size_t i = 0; i < whole.size(); ++i) {
    if ((whole.size() - i) % 4 == 0 ? whole[i] != ',' : !is_digit(whole[i])) return false;
  }
  return true;
}

}  // namespace voxwarp::params
