// Keywords and counts are always text. The numbers after them are text too, or big-endian binary.
#include "exchange/mesh.h"

#include <charconv>
#include <cmath>
#include <cstdint>
#include <stdexcept>

#include "source_file.h"

namespace voxwarp::exchange {
namespace {

constexpr double kLargestCoordinate = 1e15;

/// A type of number in a VTK file.
struct Scalar {
  std::string_view name;
  std::size_t bytes;
  double (*take)(std::string_view&);
};

template <class Number>
constexpr Scalar scalar(std::string_view name) {
  return {name, sizeof(Number), [](std::string_view& bytes) {
            return static_cast<double>(take_binary<Number>(bytes, std::endian::big));
          }};
}

constexpr Scalar kScalars[] = {
    scalar<float>("float"),
    scalar<double>("double"),
    scalar<std::int8_t>("char"),
    scalar<std::int8_t>("signed_char"),
    scalar<std::uint8_t>("unsigned_char"),
    scalar<std::int16_t>("short"),
    scalar<std::uint16_t>("unsigned_short"),
    scalar<std::int32_t>("int"),
    scalar<std::int32_t>("vtkidtype"),
    scalar<std::int32_t>("vtktypeint32"),
    scalar<std::uint32_t>("unsigned_int"),
    scalar<std::int64_t>("long"),
    scalar<std::int64_t>("vtktypeint64"),
    scalar<std::uint64_t>("unsigned_long"),
    scalar<std::uint64_t>("vtktypeuint64"),
};

const Scalar* find_scalar(std::string_view name) {
  for (const Scalar& type : kScalars) {
    if (type.name == name) return &type;
  }
  return nullptr;
}

/// Between RAS and LPS, either way.
Vec3 other_space(const Vec3& position) { return {0 - position[0], 0 - position[1], position[2]}; }

class MeshReader {
 public:
  MeshReader(const std::filesystem::path& path, int dimension)
      : file_(path), bytes_(file_.read()), rest_(without_byte_order_mark(bytes_)) {
    mesh_.layout.dimension = dimension;
  }

  Mesh read() {
    read_header();
    while (peek() != "points") {
      if (peek().empty()) file_.refuse("has no POINTS");
      if (const std::string word = peek(); !skip_section())
        file_.refuse("has {} where POINTS should be", excerpt(word));
    }
    const std::string_view keyword = take_word(rest_);
    mesh_.layout.before = bytes_.substr(0, keyword.data() - bytes_.data());
    read_points();
    mesh_.layout.after = rest_;
    // The rest is walked only to notice a file that was cut short, as far as its sections are known.
    while (skip_section()) continue;
    return std::move(mesh_);
  }

 private:
  std::string word() { return lower_case(take_word(rest_)); }
  std::string peek() const {
    std::string_view rest = rest_;
    return lower_case(take_word(rest));
  }

  std::size_t count() {
    const std::string_view text = take_word(rest_);
    if (text.empty()) cut_short();
    const double number = finite_number(text).value_or(-1);
    if (number < 0 || number != std::floor(number))
      file_.refuse("has {} where a count should be", excerpt(text));
    if (number > static_cast<double>(bytes_.size())) cut_short();
    return static_cast<std::size_t>(number);
  }

  [[noreturn]] void cut_short() const { file_.refuse("is cut short, or has a count that is too large"); }

  void read_header() {
    if (!lower_case(take_line(rest_)).starts_with("# vtk datafile")) {
      file_.refuse("is not a legacy VTK file, which starts with \"# vtk DataFile\"");
    }
    mesh_.layout.ras = take_line(rest_).find("SPACE=RAS") != std::string_view::npos;
    const std::string encoding = word();
    if (encoding != "ascii" && encoding != "binary")
      file_.refuse("has {} where ASCII or BINARY should be", excerpt(encoding));
    mesh_.layout.binary = encoding == "binary";
    const std::string kind = word() == "dataset" ? word() : "";
    if (kind != "polydata" && kind != "unstructured_grid" && kind != "structured_grid") {
      file_.refuse("is not a mesh; its DATASET must be POLYDATA, UNSTRUCTURED_GRID or STRUCTURED_GRID");
    }
  }

  /// Moves from the end of a keyword's line to its binary numbers.
  void start_binary(std::size_t items, std::size_t item_bytes) {
    const std::size_t end = rest_.find('\n');
    rest_.remove_prefix(end == std::string_view::npos ? rest_.size() : end + 1);
    if (item_bytes > 0 && items > rest_.size() / item_bytes) cut_short();
  }

  void read_points() {
    Mesh::Layout& layout = mesh_.layout;
    const std::size_t points = count();
    const std::string name = word();
    const Scalar* type = find_scalar(name);
    if (type == nullptr) file_.refuse("has POINTS of the unknown type {}", excerpt(name));
    layout.single = name == "float";
    std::vector<double> numbers;
    if (layout.binary) {
      start_binary(points, 3 * type->bytes);
      while (numbers.size() < 3 * points) numbers.push_back(type->take(rest_));
    } else {
      for (std::string_view rest = rest_; const auto number = finite_number(take_word(rest)); rest_ = rest) {
        numbers.push_back(*number);
      }
      if (layout.dimension == 2 && points > 0 && numbers.size() == 2 * points) layout.columns = 2;
    }
    if (numbers.size() != layout.columns * points) {
      file_.refuse("has {} finite numbers for {} POINTS of 3 coordinates", numbers.size(), points);
    }
    mesh_.points.resize(points);
    for (std::size_t i = 0; i < points; ++i) {
      Vec3& position = mesh_.points[i].mm;
      std::copy_n(&numbers[i * layout.columns], layout.columns, position.data());
      if (!(position.array().abs() <= kLargestCoordinate).all())
        file_.refuse("point {} is too large, or not a number", i);
      if (layout.ras) position = other_space(position);
      if (layout.dimension == 3) continue;
      if (i == 0) layout.plane = position[2];
      if (position[2] != layout.plane)
        file_.refuse("is a 3D mesh, and 2D points are needed: its z coordinates differ");
      position[2] = 0;
    }
  }

  /// Returns false if the size of the type is not known.
  bool skip_array(std::size_t tuples, std::size_t components, const std::string& name) {
    const Scalar* type = find_scalar(name);
    if (name.empty()) cut_short();
    if (name == "string") return skip_strings(tuples, components);
    if (type == nullptr) return false;
    if (mesh_.layout.binary) {
      start_binary(tuples, components * type->bytes);
      rest_.remove_prefix(tuples * components * type->bytes);
      return true;
    }
    for (std::size_t i = 0; components > 0 && i / components < tuples; ++i) {
      if (take_word(rest_).empty()) cut_short();
    }
    return true;
  }

  /// As text, a string takes a line. In binary, the top two bits of its length say how long that length is.
  bool skip_strings(std::size_t tuples, std::size_t components) {
    mesh_.layout.binary ? start_binary(0, 0) : void(take_line(rest_));
    for (std::size_t i = 0; components > 0 && i / components < tuples; ++i) {
      if (rest_.empty()) cut_short();
      if (!mesh_.layout.binary) {
        take_line(rest_);
        continue;
      }
      const auto first = take_binary<std::uint8_t>(rest_, std::endian::big);
      std::uint64_t length = first & 63;
      for (int more = (8 >> (first >> 6)) - 1; more > 0; --more) {
        if (rest_.empty()) cut_short();
        length = length << 8 | take_binary<std::uint8_t>(rest_, std::endian::big);
      }
      if (length > rest_.size()) cut_short();
      rest_.remove_prefix(length);
    }
    return true;
  }

  /// Notes on an array, up to an empty line.
  void skip_metadata() {
    take_line(rest_);
    for (std::string_view line; line = take_line(rest_), !take_word(line).empty();) continue;
  }

  bool skip_field() {
    word();
    for (std::size_t arrays = count(); arrays > 0; --arrays) {
      std::string name = word();
      if (name == "metadata") {
        skip_metadata();
        name = word();
      }
      if (name == "null_array") continue;
      const std::size_t components = count();
      const std::size_t tuples = count();
      if (!skip_array(tuples, components, word())) return false;
    }
    return true;
  }

  bool skip_cells() {
    const std::size_t cells = count();
    const std::size_t size = count();
    if (peek() != "offsets") return skip_array(size, 1, "int");
    // From version 5.1 on.
    word();
    if (!skip_array(cells, 1, word())) return false;
    if (peek() == "metadata") skip_section();
    if (peek().empty()) cut_short();
    return word() == "connectivity" && skip_array(size, 1, word());
  }

  bool skip_scalars() {
    word();
    const std::string type = word();
    const std::size_t components = finite_number(peek()) ? count() : 1;
    if (word() != "lookup_table") return false;
    word();
    return skip_array(tuples_, components, type);
  }

  /// Returns false at the end, and at a section that is not known.
  bool skip_section() {
    const std::string keyword = word();
    if (keyword == "field") return skip_field();
    if (keyword == "scalars") return skip_scalars();
    if (keyword == "cell_types") return skip_array(count(), 1, "int");
    if (keyword == "vertices" || keyword == "lines" || keyword == "polygons" ||
        keyword == "triangle_strips" || keyword == "cells") {
      return skip_cells();
    }
    if (keyword == "vectors" || keyword == "normals" || keyword == "tensors") {
      word();
      return skip_array(tuples_, keyword == "tensors" ? 9 : 3, word());
    }
    if (keyword == "point_data" || keyword == "cell_data") {
      tuples_ = count();
    } else if (keyword == "metadata") {
      skip_metadata();
    } else if (keyword == "dimensions") {
      take_line(rest_);
    } else {
      return false;
    }
    return true;
  }

  SourceFile file_;
  std::string bytes_;
  std::string_view rest_;
  Mesh mesh_;
  std::size_t tuples_ = 0;  ///< Of each attribute in the current POINT_DATA or CELL_DATA.
};

template <class Number>
void append_coordinate(std::string& bytes, Number value, bool binary, char gap) {
  if (binary) return append_binary(bytes, value, std::endian::big);
  std::array<char, 32> digits{gap};
  bytes.append(digits.data(), std::to_chars(digits.data() + 1, digits.data() + digits.size(), value).ptr);
}

}  // namespace

bool is_mesh_name(const std::filesystem::path& file) { return extension_of(file) == ".vtk"; }

Mesh read_mesh(const std::filesystem::path& file, int dimension) {
  return MeshReader(file, dimension).read();
}

std::string format_mesh(const Mesh& mesh, std::span<const Point> moved) {
  if (moved.size() != mesh.points.size()) throw std::logic_error("a mesh must keep its number of points");
  const Mesh::Layout& layout = mesh.layout;
  std::string bytes = fmt::format("{}POINTS {} {}{}", layout.before, moved.size(),
                                  layout.single ? "float" : "double", layout.binary ? "\n" : "");
  for (const Point& point : moved) {
    Vec3 position = layout.ras ? other_space(point.mm) : point.mm;
    if (layout.dimension == 2) position[2] = layout.plane;
    for (int axis = 0; axis < layout.columns; ++axis) {
      const char gap = axis == 0 ? '\n' : ' ';
      if (layout.single) {
        append_coordinate(bytes, static_cast<float>(position[axis]), layout.binary, gap);
      } else {
        append_coordinate(bytes, position[axis], layout.binary, gap);
      }
    }
  }
  return bytes + layout.after;
}

}  // namespace voxwarp::exchange
