#include "formats/data_files.h"

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "files/refuse.h"

namespace voxwarp::io {

std::filesystem::path data_file_named(const InputFile& header, std::string_view name) {
  std::filesystem::path file = header.path().parent_path() / name;
  std::error_code ignored;
  if (!std::filesystem::exists(file, ignored))
    refuse_input(header.path(), "its data file {} is missing", one_line(file.string()));
  return file;
}

std::vector<std::filesystem::path> listed_files(const InputFile& header, LineReader& lines,
                                                std::int64_t count) {
  std::vector<std::filesystem::path> files;
  while (std::ssize(files) < count) {
    const std::optional<std::string> line = lines.next();
    if (!line) refuse_input(header.path(), "is truncated: it lists {} of {} data files", files.size(), count);
    if (!line->empty()) files.push_back(data_file_named(header, *line));
  }
  return files;
}

std::vector<std::filesystem::path> numbered_files(const InputFile& header, std::string_view pattern,
                                                  std::int64_t count) {
  constexpr double kLargest = 1e9;
  const std::size_t percent = pattern.find('%');
  const std::size_t letter = pattern.find_first_not_of("0123456789", percent + 1);
  const std::string_view width = pattern.substr(percent + 1, letter - percent - 1);
  if (letter > percent + 3 || (pattern[letter] != 'd' && pattern[letter] != 'i'))
    refuse_input(header.path(), "names its data files with a % that is not of the form %d or %03d");
  const std::size_t end = std::min(pattern.find_first_of(" \t", letter), pattern.size());
  std::vector<std::int64_t> range;
  std::string_view rest = pattern.substr(end);
  while (const auto number = to_number(take_word(rest))) {
    if (!(std::abs(*number) < kLargest))
      refuse_input(header.path(), "numbers its data files with {}", *number);
    range.push_back(static_cast<std::int64_t>(*number));
  }
  const std::int64_t first = range.empty() ? 1 : range[0];
  std::int64_t step = 1;
  if (range.size() > 1)
    step = range.size() > 2 ? range[2] : std::max<std::int64_t>((range[1] - first) / count, 1);
  if (step == 0) refuse_input(header.path(), "numbers its data files in steps of 0");

  const auto digits = static_cast<int>(to_number(width).value_or(0));
  std::vector<std::filesystem::path> files;
  for (std::int64_t i = 0; i < count; ++i) {
    const std::string number = width.starts_with('0') ? fmt::format("{:0{}}", first + i * step, digits)
                                                      : fmt::format("{:{}}", first + i * step, digits);
    files.push_back(data_file_named(header, fmt::format("{}{}{}", pattern.substr(0, percent), number,
                                                        pattern.substr(letter + 1, end - letter - 1))));
  }
  return files;
}

}  // namespace voxwarp::io
