// The text of a NRRD header: lines of `field: value` and `key:=value`, up to an empty one.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>

#include "core/text.h"
#include "files/line_reader.h"
#include "files/refuse.h"

namespace voxwarp::io {

using NrrdVector = std::vector<double>;  ///< Empty for `none`.

class NrrdFields {
 public:
  /// Leaves `lines` just after the header, or at its list of data files.
  NrrdFields(const InputFile& file, LineReader& lines) : file_(file.path()) {
    if (!lines.next().value_or("").starts_with("NRRD"))
      refuse_input(file_, "{}", lines.at_end() ? "is truncated, or not an NRRD file" : "is not an NRRD file");
    for (auto line = lines.next(); line && !line->empty(); line = lines.next()) {
      const std::size_t mark = line->find(':');
      if (mark == std::string::npos || line->starts_with('#')) continue;
      if (line->compare(mark, 2, ":=") == 0) {
        pairs.push_back(*line);
        continue;
      }
      values_[plain_name(line->substr(0, mark))] = trimmed(std::string_view(*line).substr(mark + 1));
      if (text("data file").starts_with("LIST ") || text("data file") == "LIST") return;
    }
    if (lines.at_end() && text("data file").empty())
      refuse_input(file_, "is truncated: it ends before its voxels");
  }

  /// Empty if the field is absent.
  std::string_view text(std::string_view field) const {
    const auto found = values_.find(plain_name(field));
    return found == values_.end() ? std::string_view() : found->second;
  }

  /// In lower case and without quotes. A field that is present must have `count`.
  std::vector<std::string> words(std::string_view field, std::size_t count) const {
    std::vector<std::string> found;
    for (const std::string_view word : split_words(text(field)))
      std::erase(found.emplace_back(lower_case(word)), '"');
    if (!found.empty() && found.size() != count)
      refuse_input(file_, "needs {} values for \"{}\"", count, field);
    found.resize(count);
    return found;
  }

  /// NaN stands for one that is not given.
  std::vector<double> numbers(std::string_view field, std::size_t count) const {
    std::vector<double> found;
    for (const std::string& word : words(field, count))
      found.push_back(word.empty() ? NAN : number(field, word));
    return found;
  }

  std::int64_t whole(std::string_view field, double value, double least, double most) const {
    if (std::isnan(value)) refuse_input(file_, "has no \"{}\" in its header", field);
    if (value < least || value > most)
      refuse_input(file_, "has an impossible value, {}, for \"{}\"", value, field);
    return static_cast<std::int64_t>(value);
  }

  /// Of the form `(1,0,0) none (0, 1, 0)`. A field that is present must have `count`, each of `length`.
  std::vector<NrrdVector> vectors(std::string_view field, std::size_t count, std::size_t length) const {
    std::vector<NrrdVector> found;
    for (std::string_view rest = text(field); !(rest = trimmed(rest)).empty();) {
      NrrdVector& vector = found.emplace_back();
      if (lower_case(rest.substr(0, 4)) == "none") {
        rest.remove_prefix(4);
        continue;
      }
      const std::size_t end = rest.find(')');
      std::string inside(rest.substr(1, end - 1));
      std::ranges::replace(inside, ',', ' ');
      for (const std::string_view word : split_words(inside)) vector.push_back(number(field, word));
      if (rest[0] != '(' || end == std::string_view::npos || vector.size() != length)
        refuse_input(file_, "needs vectors of {} numbers for \"{}\"", length, field);
      if (std::ranges::all_of(vector, [](double part) { return std::isnan(part); })) vector.clear();
      rest.remove_prefix(end + 1);
    }
    if (!found.empty() && found.size() != count)
      refuse_input(file_, "needs {} vectors for \"{}\"", count, field);
    found.resize(count);
    return found;
  }

  std::vector<std::string> pairs;  ///< Whole lines of `key:=value`.

 private:
  /// `data file` may be spelt `datafile`.
  static std::string plain_name(std::string_view field) {
    std::string name = lower_case(field);
    std::erase(name, ' ');
    return name;
  }

  double number(std::string_view field, std::string_view word) const {
    const std::optional<double> value = to_number(word);
    if (!value) refuse_input(file_, "has {} in place of a number for \"{}\"", excerpt(word), field);
    return *value;
  }

  const std::filesystem::path& file_;
  std::map<std::string, std::string> values_;
};

}  // namespace voxwarp::io
