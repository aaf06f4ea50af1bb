// Numbers and words in elastix's parameter maps, whatever the program's locale.
#pragma once

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

#include "voxwarp/errors.h"
#include "voxwarp/image.h"
#include "voxwarp/stage.h"

namespace voxwarp::detail {

/// The shortest plain decimal that reads back exactly.
inline std::string decimal(double number) {
  char text[400];  // The smallest double has 326 characters.
  return {text, std::to_chars(text, text + sizeof text, number, std::chars_format::fixed).ptr};
}

inline std::optional<double> parse_number(std::string_view text) {
  if (!text.empty() && text.front() == '+') text.remove_prefix(1);
  double number = 0;
  const std::from_chars_result read = std::from_chars(text.data(), text.data() + text.size(), number);
  if (read.ec != std::errc() || read.ptr != text.data() + text.size() || !std::isfinite(number)) return {};
  return number;
}

/// None if the key is absent.
inline std::vector<double> numbers_of(const ParameterMap& map, const std::string& key) {
  std::vector<double> numbers;
  const auto entry = map.find(key);
  if (entry == map.end()) return numbers;
  for (const std::string& value : entry->second) {
    const std::optional<double> number = parse_number(value);
    if (!number) throw InputError(key + " \"" + value + "\" is not a number");
    numbers.push_back(*number);
  }
  return numbers;
}

inline std::string word_of(const ParameterMap& map, const std::string& key, const std::string& absent = "") {
  const auto entry = map.find(key);
  return entry == map.end() || entry->second.empty() ? absent : entry->second.front();
}

inline std::string lower_case(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

inline bool flag_of(const ParameterMap& map, const std::string& key, bool absent) {
  return lower_case(word_of(map, key, absent ? "true" : "false")) == "true";
}

/// Sets Size, Index, Spacing, Origin and Direction, each after `prefix`.
inline void put_grid(ParameterMap& map, const std::string& prefix, const Geometry& geometry) {
  std::vector<std::string> size, spacing, origin, direction;
  for (int axis = 0; axis < geometry.dimension; ++axis) {
    size.push_back(std::to_string(geometry.size[axis]));
    spacing.push_back(decimal(geometry.spacing[axis]));
    origin.push_back(decimal(geometry.origin[axis]));
    for (int row = 0; row < geometry.dimension; ++row)
      direction.push_back(decimal(geometry.direction[row][axis]));
  }
  map[prefix + "Size"] = size;
  map[prefix + "Index"].assign(size.size(), "0");
  map[prefix + "Spacing"] = spacing;
  map[prefix + "Origin"] = origin;
  map[prefix + "Direction"] = direction;
}

inline void put_dimension(ParameterMap& map, unsigned dimension) {
  map["FixedImageDimension"] = map["MovingImageDimension"] = {std::to_string(dimension)};
}

/// Names the transform that comes before this one.
inline void put_link(ParameterMap& map, const std::string& file) {
  map.erase("InitialTransformParameterFileName");
  map["InitialTransformParametersFileName"] = {file};
}

template <class Pixel>
std::string pixel_type_name() {
  if (std::is_floating_point_v<Pixel>) return sizeof(Pixel) == 4 ? "float" : "double";
  const char* name = sizeof(Pixel) == 1   ? "char"
                     : sizeof(Pixel) == 2 ? "short"
                     : sizeof(Pixel) == 4 ? "int"
                                          : "long";
  return std::string(std::is_signed_v<Pixel> ? "" : "unsigned ") + name;
}

}  // namespace voxwarp::detail
