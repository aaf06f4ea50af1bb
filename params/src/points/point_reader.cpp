#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "exchange/mesh.h"
#include "io/units.h"
#include "params/point_file.h"
#include "params/series_files.h"
#include "points/cells.h"
#include "points/markups.h"
#include "syntax/text.h"

namespace voxwarp::params {
namespace {

class PointReader {
 public:
  /// What the coordinates of a file count.
  enum class Counting { lengths, whole_voxels, voxels };

  PointReader(const std::filesystem::path& file, std::string_view text, int dimension)
      : file_(file.string()), lines_(text), dimension_(dimension) {}

  PointFile read() {
    const PointReader unread = *this;
    read_.points = read_rows();
    if (stated_ras_ && counting_ != Counting::lengths) fail("a comment says RAS, but the file holds indices");
    if (doubtful_comma_.empty() || decimal_mark_ == ',') return std::move(read_);
    if (decimal_mark_ == 0) throw InputError(doubtful_comma_);
    *this = unread;
    groups_thousands_ = true;
    read_.points = read_rows();
    return std::move(read_);
  }

  /// Converts points whose unit a comment gives, unless their columns have their own.
  void apply_remarked_unit(PointFile& read) const {
    const double unit_mm = io::millimetres_in(remarked_unit_).value_or(1);
    if (unit_mm == 1 || counting_ != Counting::lengths || names_unit_) return;
    read.converted_unit = remarked_unit_;
    for (Point& point : read.points) point.mm *= unit_mm;
  }

  Counting counting() const { return counting_; }
  /// The fourth coordinates, if there are four.
  const std::vector<double>& moments() const { return moments_; }

 private:
  static constexpr std::size_t kMaxRowBytes = 65536;

  std::vector<Point> read_rows() {
    if (!next_row()) fail("is empty; it should start with \"point\" and the number of points");
    if (row_.starts_with("Point\t") && row_.find("OutputPoint") != std::string_view::npos)
      fail(
          R"(is an outputpoints.txt, with several points a row; put its OutputPoint values under a header "x,y,z")");
    if (const auto header = read_comments()) return read_table(*header);
    const Cells words = split_row(row_);
    const std::string first = words.empty() ? "" : lower_case(words[0]);
    const bool is_list =
        first == "point" || first == "index" ? words.size() == 1 || is_number(words[1]) : is_number(first);
    if (is_list) return read_list(words);
    const Columns columns = find_columns(row_);
    if (!next_row()) fail("has a header, but no points");
    return read_table(columns);
  }

  struct Columns {
    char separator = ',';
    std::size_t count = 0;
    std::array<std::size_t, 3> axes{};
    std::optional<std::size_t> space;   ///< One that says LPS or RAS in each row.
    std::optional<std::size_t> placed;  ///< One that is 0 for a point that has no place yet.
    Vec3 unit_mm = Vec3::Ones();
    bool ras = false;
    bool must_be_flat = false;  ///< The points are 2D, and the table has a z as well.
  };

  std::string located(std::string_view problem) const {
    return one_line(fmt::format("{}:{}: {}", file_, std::max(lines_.number(), 1), problem));
  }
  [[noreturn]] void fail(std::string_view problem) const { throw InputError(located(problem)); }

  /// Moves to the next line that holds a word. A spreadsheet may write rows of separators, and "sep=;".
  bool next_row() {
    while (const auto line = lines_.next()) {
      row_ = *line;
      if (row_.size() == 5 && row_.starts_with("sep=")) continue;
      for (std::string_view rest = row_; !rest.empty();) {
        const std::size_t gap =
            rest[0] == ',' || rest[0] == ';' ? 1 : space_length(rest) + double_quote_length(rest);
        if (gap == 0) return true;
        rest.remove_prefix(gap);
      }
    }
    return false;
  }

  static std::optional<double> number_of(std::string_view word) {
    if (word.find(',') == std::string_view::npos) return finite_number(word);
    std::string pointed(word);
    std::replace(pointed.begin(), pointed.end(), ',', '.');
    return finite_number(pointed);
  }
  static bool is_number(std::string_view word) { return number_of(word).has_value(); }

  /// A comma before three digits is a decimal mark in a row with semicolons, or beside other decimal commas.
  /// Beside decimal points it groups thousands, and read() then starts again.
  double coordinate(std::string_view word) {
    std::string digits;
    if (may_group_thousands(word) && row_.find(';') == std::string_view::npos) {
      if (doubtful_comma_.empty()) {
        doubtful_comma_ = located(excerpt(word) +
                                  " may have a decimal comma, or one between thousands; write "
                                  "decimals with a point, and thousands without a mark");
      }
      std::ranges::remove_copy(word, std::back_inserter(digits), ',');
      if (!groups_thousands_ && word.size() == digits.size() + 1 && word.find('.') == std::string_view::npos)
        return number_of(word).value_or(0);
      if (decimal_mark_ == ',')
        fail(excerpt(word) + " groups thousands, but other numbers have decimal commas");
      decimal_mark_ = '.';
      word = digits;
    }
    const std::optional<double> number = number_of(word);
    if (!number) fail(not_a_number(word));
    if (std::abs(*number) > kMaxCoordinate) fail(fmt::format("{} is too large for a coordinate", *number));
    if (const std::size_t mark = word.find_first_of(".,"); mark != std::string_view::npos) {
      if (decimal_mark_ != 0 && decimal_mark_ != word[mark]) {
        fail(excerpt(word) +
             " has another decimal mark than the numbers before it; write decimals with a point");
      }
      decimal_mark_ = word[mark];
    }
    return *number;
  }

  /// transformix's own form: "point" or "index", the count, then the coordinates.
  std::vector<Point> read_list(Cells words) {
    const bool named = !is_number(words[0]);
    if (lower_case(words[0]) != "point") counting_ = Counting::whole_voxels;
    if (named) words.erase(words.begin());
    if (words.empty() && next_row()) words = split_row(row_);
    const std::string_view word = words.empty() ? "" : words[0];
    const double count = finite_number(word).value_or(-1);
    if (!named && dimension_ < 4 && words.size() > 1 &&
        words.size() <= static_cast<std::size_t>(dimension_)) {
      fail(fmt::format(R"(the points need a header; put "{}" on a line above them)",
                       dimension_ == 2 ? "x,y" : "x,y,z"));
    }
    if (count < 0 || count != std::floor(count)) {
      fail(excerpt(word) + " should be the number of points, after \"point\" or \"index\"");
    }
    words.erase(words.begin());

    const std::string promise =
        fmt::format("for {} points of {} coordinates; correct the count or the rows", count, dimension_);
    std::vector<Point> points;
    int axis = 0;
    for (;; words = split_row(row_)) {
      // A row holds whole points, or one coordinate.
      if (words.size() > 1 && (axis != 0 || words.size() % dimension_ != 0)) {
        fail(fmt::format("the row has {} numbers, and {}D points are needed", words.size(), dimension_));
      }
      for (const std::string_view number : words) {
        if (axis == 0) points.emplace_back();
        if (static_cast<double>(points.size()) > count) fail("the file has too many numbers " + promise);
        (axis < 3 ? points.back().mm[axis] : moments_.emplace_back()) = coordinate(number);
        axis = (axis + 1) % dimension_;
      }
      if (!next_row()) break;
    }
    if (axis != 0 || static_cast<double>(points.size()) < count)
      fail("the file has too few numbers " + promise);
    if (stated_ras_) std::for_each(points.begin(), points.end(), ras_to_lps);
    return points;
  }

  static void ras_to_lps(Point& point) { point.mm = {0 - point.mm[0], 0 - point.mm[1], point.mm[2]}; }

  /// 3D Slicer wrote numbers for these until version 4.11.
  bool is_ras(std::string_view space) const {
    const std::string name = lower_case(space);
    if (name != "ras" && name != "0" && name != "lps" && name != "1")
      fail(excerpt(space) + " should be LPS or RAS");
    return name == "ras" || name == "0";
  }

  /// Passes the lines at the top that start with #. Returns the columns if one of them names those, as in a
  /// .fcsv file of 3D Slicer, or as numpy writes a header.
  std::optional<Columns> read_comments() {
    std::optional<Columns> columns;
    std::string_view last;
    bool stated = false;
    while (row_.starts_with('#') && row_.find_first_of(",;\t") != 1) {  // A column may be named "#".
      last = row_.substr(1);
      skip_spaces(last);
      const std::string_view value = last.substr(last.find('=') + 1);
      const std::vector<std::string> words = name_parts(last);
      for (std::size_t i = 1; i < words.size(); ++i) {
        const bool follows_cue =
            mentions("unit units", words[i - 1]) || (words[i - 1] == "in" && i + 1 == words.size());
        if (follows_cue && words[i] != "in" && io::millimetres_in(words[i])) remarked_unit_ = words[i];
      }
      markups_ = markups_ || last.starts_with("Markups fiducial file");
      if (last.starts_with("CoordinateSystem")) {
        stated_ras_ = is_ras(split_cells(value, ",")[0]);
        stated = true;
      } else if (last.starts_with("columns")) {
        columns = find_columns(value);
      } else if (!stated && states_system(last, "ras")) {
        if (states_system(last, "lps"))
          fail(R"(the comment names both RAS and LPS; add "# CoordinateSystem = LPS" above it)");
        stated_ras_ = true;
      }
      if (!next_row()) fail("has comments, but no points");
    }
    if (markups_ && !stated)
      fail(R"(3D Slicer's points may be RAS or LPS; say which, as in "# CoordinateSystem = LPS")");
    if (columns || last.empty()) return columns;
    const Cells words = split_row(row_);
    if (words.size() > 1 && std::all_of(words.begin(), words.end(), is_number)) return find_columns(last);
    return std::nullopt;
  }

  Cells cells(std::string_view row, char separator) const {
    if (row.size() > kMaxRowBytes) fail(fmt::format("the row is over {} bytes long", kMaxRowBytes));
    const Cells all = split_cells(row, {&separator, 1});
    return separator == ' ' ? without_empty(all) : all;
  }

  /// The coordinates are x, y and z; or l, p and s, or r, a and s, as 3D Slicer exports them.
  Columns find_columns(std::string_view row) {
    if (dimension_ == 4)
      fail(R"(points of a 4D series need transformix's form: "point", their number, then x y z t for each)");
    if (const std::optional<Columns> columns = find_napari_columns(row)) return *columns;
    for (const std::string_view letters : {"xyz", "lps", "ras"}) {
      for (const char separator : {';', '\t', ',', ' '}) {
        const Cells header = cells(row, separator);
        Columns columns{.separator = separator, .count = header.size(), .ras = letters == "ras"};
        std::array<int, 3> found{};
        std::string_view in_voxels;
        for (std::size_t column = 0; column < header.size(); ++column) {
          const std::string name = lower_case(header[column]);
          if (name == "space" || (name.starts_with("coord") && name.ends_with("system")))
            columns.space = column;
          if (name == "defined") columns.placed = column;
          const std::size_t axis = axis_named(name, letters);
          if (axis == std::string_view::npos) continue;
          if (names_voxels(name)) in_voxels = header[column];
          ++found[axis];
          columns.axes[axis] = column;
          columns.ras = columns.ras || mentions(name, "ras");
        }
        if (found[0] != 1 || found[1] != 1 || found[2] > 1 || found[2] < dimension_ - 2) continue;
        if (!in_voxels.empty()) {
          fail(excerpt(in_voxels) + R"( counts voxels, but a table holds physical points; convert them, or )"
                                    R"(write "index", their number, and then the rows)");
        }
        for (int axis = 0; axis < dimension_; ++axis)
          columns.unit_mm[axis] = unit_named(header[columns.axes[axis]]);
        // 3D Slicer's files have any third coordinate where the images are 2D.
        columns.must_be_flat = dimension_ == 2 && found[2] == 1 && !markups_ && letters == "xyz";
        return columns;
      }
    }
    fail(fmt::format(R"({} should be "point", "index", or a header with the columns {} for {}D points)",
                     excerpt(row), dimension_ == 2 ? "x,y" : "x,y,z", dimension_));
  }

  /// napari counts voxels along the axes of the image's array, of which x is the last.
  std::optional<Columns> find_napari_columns(std::string_view row) {
    for (const char separator : {',', ';', '\t'}) {
      const Cells header = cells(row, separator);
      std::vector<std::size_t> axes;
      for (std::size_t column = 0; column < header.size(); ++column) {
        if (header[column] == fmt::format("axis-{}", axes.size())) axes.push_back(column);
      }
      if (axes.empty()) continue;
      if (std::ssize(axes) != dimension_)
        fail(fmt::format("napari's points have {} axes, and the images have {}", axes.size(), dimension_));
      Columns columns{.separator = separator, .count = header.size()};
      std::ranges::reverse_copy(axes, columns.axes.begin());
      counting_ = Counting::voxels;
      return columns;
    }
    return std::nullopt;
  }

  /// In millimetres, of a column such as "x (um)".
  double unit_named(std::string_view name) {
    for (const std::string& part : name_parts(name)) {
      const double unit_mm = part != "in" ? io::millimetres_in(part).value_or(0) : 0;
      if (unit_mm == 0) continue;
      names_unit_ = true;
      if (unit_mm != 1) read_.converted_unit = part;
      return unit_mm;
    }
    return 1;
  }

  static bool names_voxels(std::string_view name) {
    constexpr std::array kUnits{"px", "pixel", "pixels", "vox", "voxel", "voxels", "index"};
    return std::ranges::any_of(kUnits, [&](const char* unit) { return mentions(name, unit); });
  }

  /// Of a name such as "x", "x (mm)" or "x_ras".
  static std::size_t axis_named(std::string_view name, std::string_view letters) {
    if (name.empty()) return std::string_view::npos;
    const std::string_view rest = name.substr(1);
    const bool alone = rest.empty() || rest.find_first_of(" ([") == 0 || rest == "_ras" || rest == "_lps" ||
                       (rest.starts_with('_') && io::millimetres_in(rest.substr(1)));
    return alone ? letters.find(name[0]) : std::string_view::npos;
  }

  /// One physical point a row, from the current one on.
  std::vector<Point> read_table(const Columns& columns) {
    std::vector<Point> points;
    do {
      const Cells row = cells(row_, columns.separator);
      // 3D Slicer writes more columns than it names.
      if (row.size() < columns.count || (row.size() > columns.count && !markups_)) {
        fail(fmt::format("the row has {} columns, but the header has {}", row.size(), columns.count));
      }
      if (columns.placed && mentions("0 false", lower_case(row[*columns.placed]))) {
        read_.unplaced.push_back(points.size() + read_.unplaced.size());
        continue;
      }
      Point& point = points.emplace_back();
      for (int axis = 0; axis < dimension_; ++axis)
        point.mm[axis] = columns.unit_mm[axis] * coordinate(row[columns.axes[axis]]);
      if (columns.must_be_flat && coordinate(row[columns.axes[2]]) != 0)
        fail("z is not 0, and the images are 2D; give the columns x,y for 2D points");
      if (columns.space ? is_ras(row[*columns.space]) : columns.ras || stated_ras_) ras_to_lps(point);
    } while (next_row());
    return points;
  }

  std::string file_;
  Lines lines_;
  std::string_view row_;
  int dimension_;
  PointFile read_;
  Counting counting_ = Counting::lengths;
  bool markups_ = false;     ///< It is a .fcsv file of 3D Slicer.
  bool stated_ras_ = false;  ///< By a comment.
  std::string remarked_unit_;
  bool names_unit_ = false;  ///< A column does.
  char decimal_mark_ = 0;
  bool groups_thousands_ = false;
  std::string doubtful_comma_;  ///< The error for the first number whose comma could be either mark.
  std::vector<double> moments_;
};

void place_indices(std::vector<Point>& points, const Grid& grid, const Index3& start_index,
                   PointReader::Counting counting) {
  if (counting == PointReader::Counting::lengths) return;
  const Affine to_point = grid.index_to_point();
  for (Point& point : points) {
    // transformix rounds an index first, ties upward.
    if (counting == PointReader::Counting::whole_voxels)
      point.mm = (point.mm.array() + 0.5).floor().matrix() - to_vector(start_index);
    point.mm = to_point(point.mm);
  }
}

}  // namespace

PointFile read_point_file(const std::filesystem::path& file, const Grid& grid, const Index3& start_index) {
  if (exchange::is_mesh_name(file)) return {exchange::read_mesh(file, grid.dimension).points};
  const std::string text = read_text(file, kMaxDataFileBytes);
  if (trimmed(text).starts_with('{')) return read_markups(file, text, grid.dimension);
  if (const std::string_view kind = kind_of_text(text).value_or("");
      kind.starts_with("a transform") || kind.starts_with("a parameter"))
    throw InputError(one_line(fmt::format("{}: is {}, not a file of points", file.string(), kind)));
  PointReader reader(file, text, grid.dimension);
  PointFile read = reader.read();
  reader.apply_remarked_unit(read);
  place_indices(read.points, grid, start_index, reader.counting());
  return read;
}

TimedPoints read_timed_points(const std::filesystem::path& file, const Grid& grid, const Index3& start_index,
                              const TimeAxis& time) {
  const std::string text = read_text(file, kMaxDataFileBytes);
  PointReader reader(file, text, 4);
  TimedPoints points{reader.read().points, reader.moments()};
  if (reader.counting() == PointReader::Counting::lengths) return points;
  place_indices(points.places, grid, start_index, reader.counting());
  for (double& moment : points.moments) moment = time.origin + std::floor(moment + 0.5) * time.spacing;
  return points;
}

}  // namespace voxwarp::params
