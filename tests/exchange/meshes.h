// The bytes of small VTK files.
#pragma once

#include <fmt/core.h>

#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <vector>

namespace voxwarp::testing {

inline std::string mesh_start(const std::string& title = "A mesh", bool binary = false) {
  return fmt::format("# vtk DataFile Version 5.1\n{}\n{}\nDATASET POLYDATA\n", title,
                     binary ? "BINARY" : "ASCII");
}

/// From the end of a keyword's line to the end of its numbers.
template <class Number>
std::string mesh_numbers(const std::vector<double>& numbers, bool binary) {
  std::string bytes = "\n";
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const auto raw = std::bit_cast<std::array<char, sizeof(Number)>>(static_cast<Number>(numbers[i]));
    bytes += binary ? std::string(raw.rbegin(), raw.rend())
                    : fmt::format("{}{}",
                                  i == 0       ? ""
                                  : i % 3 == 0 ? "\n"
                                               : " ",
                                  numbers[i]);
  }
  return bytes + "\n";
}

/// One triangle, with a field before its points and data after them, as VTK 9 writes it.
inline std::string triangle_file(const std::vector<double>& coordinates, const std::string& type,
                                 bool binary) {
  return mesh_start("Three POINTS", binary) + "FIELD FieldData 2\nName 1 1 string\n" +
         (binary ? "\xC6" : "") + "POINTS\nTime 1 1 double" + mesh_numbers<double>({10}, binary) +
         "POINTS 3 " + type +
         (type == "float" ? mesh_numbers<float> : mesh_numbers<double>)(coordinates, binary) +
         "METADATA\nINFORMATION 0\n\nPOLYGONS 2 3\nOFFSETS vtktypeint64" +
         mesh_numbers<std::int64_t>({0, 3}, binary) + "CONNECTIVITY vtktypeint64" +
         mesh_numbers<std::int64_t>({0, 1, 2}, binary) +
         "POINT_DATA 3\nSCALARS heat float\nLOOKUP_TABLE default" + mesh_numbers<float>({5, 6, 7}, binary);
}

}  // namespace voxwarp::testing
