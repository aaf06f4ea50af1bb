#include "text_matrix.h"

#include "core/error.h"
#include "exchange/other_tools.h"

namespace voxwarp::exchange {
namespace {

/// The words of the lines that are no comments.
std::vector<std::string_view> matrix_words(std::string_view text) {
  std::vector<std::string_view> words;
  for (text = without_byte_order_mark(text); !text.empty();) {
    const std::string_view line = take_line(text);
    for (const std::string_view word : split_words(line.substr(0, line.find('#')))) words.push_back(word);
  }
  return words;
}

}  // namespace

TextMatrix matrix_from(const SourceFile& file, const std::vector<double>& numbers) {
  if (numbers.size() != 16 && numbers.size() != 9)
    file.refuse("has {} numbers, and a matrix has 4 rows of 4, or in 2D 3 rows of 3", numbers.size());
  const int n = numbers.size() == 16 ? 3 : 2;
  TextMatrix matrix{.dimension = n};
  auto next = numbers.begin();
  for (int row = 0; row < n; ++row) {
    for (int column = 0; column < n; ++column) matrix.map.matrix(row, column) = *next++;
    matrix.map.offset[row] = *next++;
  }
  for (int column = 0; column <= n; ++column) {
    if (std::abs(*next++ - (column == n ? 1 : 0)) > 1e-4)
      file.refuse("its matrix does not end in the row {}1", n == 3 ? "0 0 0 " : "0 0 ");
  }
  if (std::ranges::any_of(numbers, [](double number) { return std::abs(number) > 1e15; }) ||
      std::abs(determinant(matrix.map.matrix)) < 1e-18) {
    file.refuse("its matrix is singular, or has a number that is too large");
  }
  return matrix;
}

TextMatrix read_text_matrix(const SourceFile& file) {
  const std::string text = file.read(kMostMatrixBytes);
  std::vector<double> numbers;
  for (const std::string_view word : matrix_words(text)) {
    const std::optional<double> number = finite_number(word);
    if (!number) file.refuse("should be a matrix in text, but {} is not a finite number", excerpt(word));
    numbers.push_back(*number);
  }
  return matrix_from(file, numbers);
}

bool is_matrix_file(const std::filesystem::path& file) {
  constexpr std::size_t kStartOfFile = 4096;
  try {
    const std::string start = SourceFile(file).read(kStartOfFile);
    const std::vector<std::string_view> words = matrix_words(start);
    return words.size() > 1 && finite_number(words[0]) && finite_number(words[1]);
  } catch (const InputError&) {
    return false;
  }
}

LinearLink read_ras_matrix(const std::filesystem::path& file) {
  const TextMatrix matrix = read_text_matrix(SourceFile(file));
  return affine_link(ras_flip() * matrix.map * ras_flip(), matrix.dimension);
}

}  // namespace voxwarp::exchange
