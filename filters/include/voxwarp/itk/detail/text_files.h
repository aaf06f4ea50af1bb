// The text files of elastix's library: parameter maps and points.
#pragma once

#include <fstream>
#include <iomanip>
#include <sstream>

#include "voxwarp/itk/detail/images.h"
#include "voxwarp/itk/detail/keys.h"

namespace voxwarp::detail {

inline void write_text(const std::filesystem::path& file, const std::string& text) {
  std::ofstream out(file, std::ios::binary);
  out << text;
  out.close();
  if (!out) throw OutputError(file.string() + ": cannot be written; check its folder, and the space there");
}

inline std::string format_map(const ParameterMap& map, bool toml) {
  std::string text;
  for (const auto& [key, values] : map) {
    const bool list = toml && values.size() != 1;
    text += toml ? key + (list ? " = [" : " = ") : "(" + key + " ";
    for (const std::string& value : values) {
      if (value.find_first_of("\"\r\n") != std::string::npos)
        throw OutputError(key + " holds a quote or a line break, which a parameter file cannot");
      if (&value != values.data()) text += toml ? ", " : " ";
      if (const std::optional<double> number = parse_number(value)) {
        text += toml ? decimal(*number) + (std::abs(*number) > 1e18 ? ".0" : "") : value;
      } else if (toml && (value == "true" || value == "false")) {
        text += value;
      } else {
        text += '"';
        for (const char letter : value) text.append(toml && letter == '\\' ? 2 : 1, letter);
        text += '"';
      }
    }
    text += !toml ? ")\n" : list ? "]\n" : "\n";
  }
  return text;
}

inline void write_map(const std::filesystem::path& file, const ParameterMap& map) {
  write_text(file, format_map(map, lower_case(file.extension().string()) == ".toml"));
}

/// How `file` names the transform file before it: by its absolute path, unless transformix would refuse that.
inline std::string link_between(const std::filesystem::path& file, const std::filesystem::path& before) {
  const std::string link = std::filesystem::absolute(before).string();
  const bool refused = link.find_first_of("\"\r\n!@#$%&|<>?,;") != std::string::npos;
  return refused && file.parent_path() == before.parent_path() ? before.filename().string() : link;
}

/// "point" or "index", a count, then coordinates. Indices, which are the default, are those of `image`.
template <unsigned D>
std::vector<Coordinates> read_points(const std::string& file, const itk::ImageBase<D>& image) {
  std::ifstream in(file);
  if (!in) throw InputError(file + ": cannot be read");
  std::string word;
  in >> word;
  const bool indices = word != "point";
  if (word == "point" || word == "index") in >> word;
  const std::optional<double> count = parse_number(word);
  if (!count) throw InputError(file + ": must start with \"point\" or \"index\", and the number of points");
  std::vector<Coordinates> points;
  std::size_t read = 0;
  for (; in >> word; ++read) {
    const std::optional<double> number = parse_number(word);
    if (!number) throw InputError(file + ": \"" + word + "\" is not a number");
    if (read % D == 0) points.emplace_back();
    points.back()[read % D] = indices ? std::floor(*number + 0.5) : *number;
  }
  if (static_cast<double>(read) != *count * D) {
    throw InputError(file + ": has " + std::to_string(read) + " coordinates, but " + decimal(*count) +
                     " points need " + decimal(*count * D));
  }
  const Geometry from_zero = geometry_of(image, itk::ImageRegion<D>());
  for (Coordinates& point : points) point = indices ? point_at(from_zero, point) : point;
  return points;
}

/// transformix's outputpoints.txt. `moving` may be null.
template <unsigned D>
std::string format_mapped_points(const std::vector<Coordinates>& from, const std::vector<Coordinates>& to,
                                 const itk::ImageBase<D>& fixed, const itk::ImageBase<D>* moving) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  const auto field = [&](const char* name, const Coordinates& values, int decimals) {
    text << "\t; " << name << " = [ " << std::fixed << std::setprecision(decimals);
    for (unsigned axis = 0; axis < D; ++axis) text << values[axis] << ' ';
    text << ']';
  };
  const auto voxel = [](const itk::ImageBase<D>& image, const Coordinates& point) {
    Coordinates index{};
    for (unsigned axis = 0; axis < D; ++axis) {
      for (unsigned i = 0; i < D; ++i)
        index[axis] += image.GetInverseDirection()(axis, i) * (point[i] - image.GetOrigin()[i]);
      index[axis] = std::floor(index[axis] / image.GetSpacing()[axis] + 0.5);
    }
    return index;
  };
  for (std::size_t i = 0; i < from.size(); ++i) {
    text << "Point\t" << i;
    field("InputIndex", voxel(fixed, from[i]), 0);
    field("InputPoint", from[i], 6);
    field("OutputIndexFixed", voxel(fixed, to[i]), 0);
    field("OutputPoint", to[i], 6);
    field("Deformation", {to[i][0] - from[i][0], to[i][1] - from[i][1], to[i][2] - from[i][2]}, 6);
    if (moving) field("OutputIndexMoving", voxel(*moving, to[i]), 0);
    text << '\n';
  }
  return text.str();
}

}  // namespace voxwarp::detail
