#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "params/point_file.h"
#include "text.h"

namespace voxwarp::params {
namespace {

/// Takes the next word. A spreadsheet puts commas or semicolons between words, and after them.
std::string_view take_word(std::string_view& line) {
  const auto gap = [&] { return line.starts_with(',') || line.starts_with(';') ? 1 : space_length(line); };
  while (const std::size_t length = gap()) line.remove_prefix(length);
  const std::string_view start = line;
  while (!line.empty() && gap() == 0) line.remove_prefix(1);
  return start.substr(0, start.size() - line.size());
}

/// The cells of a table's row, without the spaces and quotes around them.
std::vector<std::string_view> split_cells(std::string_view row, char separator) {
  std::vector<std::string_view> cells;
  bool quoted = false;
  for (std::size_t start = 0, at = 0; at <= row.size(); ++at) {
    if (at < row.size() && row[at] == '"') quoted = !quoted;
    if (at < row.size() && (quoted || row[at] != separator)) continue;
    std::string_view cell = row.substr(start, at - start);
    cell.remove_prefix(std::min(cell.find_first_not_of(" \t\""), cell.size()));
    cells.push_back(cell.substr(0, cell.find_last_not_of(" \t\"") + 1));
    start = at + 1;
  }
  return cells;
}

class PointReader {
 public:
  PointReader(const std::filesystem::path& file, std::string_view text, int dimension)
      : file_(file.string()), lines_(text), dimension_(dimension) {}

  std::vector<Point> read() {
    if (!next_row()) fail("is empty; it should start with \"point\" and the number of points");
    const std::string_view first_row = row_;
    const std::string first = lower_case(take_word(row_));
    indices_ = first != "point";
    if (first == "point" || first == "index") return read_list();
    row_ = first_row;
    if (parse_number(first)) return read_list();
    indices_ = false;
    return read_table();
  }

  bool has_indices() const { return indices_; }

 private:
  static constexpr std::size_t kMaxRowBytes = 65536;
  static constexpr double kMaxCoordinate = 1e15;

  [[noreturn]] void fail(std::string_view problem) const {
    throw InputError(one_line(fmt::format("{}:{}: {}", file_, std::max(lines_.number(), 1), problem)));
  }

  /// Moves to the next line that holds a word.
  bool next_row() {
    while (const auto line = lines_.next()) {
      row_ = *line;
      if (std::string_view rest = row_; !take_word(rest).empty()) return true;
    }
    return false;
  }

  std::string_view next_word() {
    const std::string_view word = take_word(row_);
    return !word.empty() || !next_row() ? word : take_word(row_);
  }

  double coordinate(std::string_view word) const {
    const auto number = parse_number(word);
    if (!number) fail(not_a_number(word));
    if (std::abs(*number) > kMaxCoordinate) fail(fmt::format("{} is too large for a coordinate", *number));
    return *number;
  }

  /// The count, then the coordinates, laid out in any way.
  std::vector<Point> read_list() {
    const std::string_view word = next_word();
    const double count = parse_number(word).value_or(-1);
    if (count < 0 || count != std::floor(count)) {
      fail(excerpt(word) + " should be the number of points, after \"point\" or \"index\"");
    }
    const std::string promise = fmt::format("for {} points of {} coordinates", count, dimension_);
    std::vector<Point> points;
    while (static_cast<double>(points.size()) < count) {
      Point& point = points.emplace_back();
      for (int axis = 0; axis < dimension_; ++axis) {
        const std::string_view number = next_word();
        if (number.empty())
          fail("the file has too few numbers " + promise + "; correct the count or the rows");
        point.mm[axis] = coordinate(number);
      }
    }
    if (!next_word().empty())
      fail("the file has too many numbers " + promise + "; correct the count or the rows");
    return points;
  }

  std::vector<std::string_view> cells(char separator) const {
    if (row_.size() > kMaxRowBytes) fail(fmt::format("the row is over {} bytes long", kMaxRowBytes));
    return split_cells(row_, separator);
  }

  /// A header that names the columns x, y and z, then one physical point a row.
  std::vector<Point> read_table() {
    const std::size_t first_gap = row_.find_first_of(",;\t");
    const char separator = first_gap == std::string_view::npos ? ' ' : row_[first_gap];
    const std::vector<std::string_view> header = cells(separator);
    std::array<std::size_t, 3> columns{};
    for (int axis = 0; axis < 3; ++axis) {
      const auto names_axis = [axis](std::string_view name) {  // "x", or "X (mm)"
        return lower_case(name.substr(0, name.find_first_of(" (["))) == std::string(1, "xyz"[axis]);
      };
      columns[axis] = std::find_if(header.begin(), header.end(), names_axis) - header.begin();
      if (std::count_if(header.begin(), header.end(), names_axis) != (axis < dimension_ ? 1 : 0)) {
        fail(fmt::format(R"({} should be "point", "index", or a header with the columns {} for {}D points)",
                         excerpt(row_), dimension_ == 2 ? "x,y" : "x,y,z", dimension_));
      }
    }
    std::vector<Point> points;
    while (next_row()) {
      const std::vector<std::string_view> row = cells(separator);
      if (row.size() != header.size()) {
        fail(fmt::format("the row has {} columns, but the header has {}", row.size(), header.size()));
      }
      Point& point = points.emplace_back();
      for (int axis = 0; axis < dimension_; ++axis) point.mm[axis] = coordinate(row[columns[axis]]);
    }
    return points;
  }

  std::string file_;
  Lines lines_;
  std::string_view row_;
  int dimension_;
  bool indices_ = false;
};

}  // namespace

std::vector<Point> read_point_file(const std::filesystem::path& file, const Grid& grid,
                                   const Index3& start_index) {
  if (has_ending(file, ".vtk")) {
    throw InputError(one_line(file.string()) +
                     ": VTK meshes are not read yet; give the points as text or CSV");
  }
  const std::string text = read_text(file, kMaxDataFileBytes);
  PointReader reader(file, text, grid.dimension);
  std::vector<Point> points = reader.read();
  if (reader.has_indices()) {
    const Affine to_point = grid.index_to_point();
    for (Point& point : points) {
      // transformix rounds an index first, ties upward.
      const Vec3 index = (point.mm.array() + 0.5).floor();
      point.mm = to_point(index - to_vector(start_index));
    }
  }
  return points;
}

}  // namespace voxwarp::params
