#include "params/matrix_file.h"

#include <fmt/format.h>

#include "core/error.h"
#include "syntax/text.h"

namespace voxwarp::params {

std::array<std::array<double, 4>, 3> read_matrix_file(const std::filesystem::path& file) {
  constexpr std::string_view kSeparators = " \t,;[]()";
  const std::string text = read_text(file, kMaxParameterFileBytes);
  std::array<std::array<double, 4>, 3> matrix{};
  std::size_t count = 0;
  Lines lines(text);
  const auto fail = [&](std::string_view problem) {
    throw InputError(one_line(fmt::format("{}:{}: {}", file.string(), std::max(lines.number(), 1), problem)));
  };
  while (const auto line = lines.next()) {
    const std::size_t before = count;
    std::string_view rest = line->substr(0, std::min(line->find_first_of("#%"), line->find("//")));
    for (skip_spaces(rest); !rest.empty(); skip_spaces(rest)) {
      const std::string_view word = rest.substr(0, rest.find_first_of(kSeparators));
      rest.remove_prefix(std::max<std::size_t>(1, word.size()));
      if (word.empty()) continue;
      const std::optional<double> number = finite_number(word);
      if (!number) fail(not_a_number(word));
      if (count == 12) fail("a projection matrix has 3 rows of 4 numbers, and this has more");
      matrix[count / 4][count % 4] = *number;
      ++count;
    }
    if (count - before == 3) fail("this row has 3 numbers; a projection matrix has 3 rows of 4");
  }
  if (count < 12)
    fail(fmt::format("a projection matrix has 3 rows of 4 numbers, and this has {} in all", count));
  return matrix;
}

}  // namespace voxwarp::params
