#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <string_view>

#include "headers.h"
#include "pixel_names.h"

namespace voxwarp::io {
namespace {

constexpr bool kBigEndian = std::endian::native == std::endian::big;

/// With the fewest digits that read back exactly. `in_time` follows if the image is 4D.
std::string numbers(const ImageHeader& header, const Vec3& vector, double in_time = 0,
                    std::string_view separator = " ") {
  std::vector<double> values(vector.data(), vector.data() + header.grid.dimension);
  if (header.time) values.push_back(in_time);
  for (double& value : values) value += 0.0;  // No negative zeros.
  return fmt::format("{}", fmt::join(values, separator));
}

std::string sizes(const ImageHeader& header) {
  return numbers(header, to_vector(header.grid.size), static_cast<double>(header.frames()));
}

int axis_count(const ImageHeader& header) { return header.time ? 4 : header.grid.dimension; }

/// The side of the body that each axis starts from.
std::string anatomical_orientation(const Grid& grid) {
  if (grid.dimension == 2) return "??";
  std::string sides;
  for (int a = 0; a < 3; ++a) {
    int nearest = 0;
    grid.direction.col(a).cwiseAbs().maxCoeff(&nearest);
    sides += (grid.direction(nearest, a) > 0 ? "RAI" : "LPS")[nearest];
  }
  return sides;
}

}  // namespace

std::string meta_header(const ImageHeader& header, const Payload& payload) {
  const Grid& grid = header.grid;
  const int axes = axis_count(header);
  const TimeAxis time = header.time.value_or(TimeAxis{});
  std::string text = fmt::format("ObjectType = Image\nNDims = {}\nBinaryData = True\n", axes);
  text += fmt::format("BinaryDataByteOrderMSB = {}\n", kBigEndian ? "True" : "False");
  text += fmt::format("CompressedData = {}\n", payload.compressed ? "True" : "False");
  if (payload.compressed) text += fmt::format("CompressedDataSize = {:<16}\n", payload.stored_bytes);
  text += "TransformMatrix =";
  for (int a = 0; a < grid.dimension; ++a) text += fmt::format(" {}", numbers(header, grid.direction.col(a)));
  if (header.time) text += " 0 0 0 1";
  text += fmt::format("\nOffset = {}\n", numbers(header, grid.origin.mm, time.origin));
  text += fmt::format("CenterOfRotation = {}\n", numbers(header, Vec3::Zero()));
  text += fmt::format("AnatomicalOrientation = {}\n", header.time ? "????" : anatomical_orientation(grid));
  text += fmt::format("ElementSpacing = {}\n", numbers(header, grid.spacing, time.spacing));
  text += fmt::format("DimSize = {}\n", sizes(header));
  if (header.channels > 1) text += fmt::format("ElementNumberOfChannels = {}\n", header.channels);
  text += fmt::format("ElementType = {}\n", names_of(header.pixel_type).meta);
  return text +
         fmt::format("ElementDataFile = {}\n", payload.data_file.empty() ? "LOCAL" : payload.data_file);
}

std::string nrrd_header(const ImageHeader& header, const Payload& payload) {
  const Grid& grid = header.grid;
  const int axes = axis_count(header);
  const TimeAxis time = header.time.value_or(TimeAxis{});
  const bool vector = header.channels > 1;
  std::string text = fmt::format("NRRD0004\ntype: {}\n", names_of(header.pixel_type).nrrd);
  text += fmt::format("dimension: {}\n", vector ? axes + 1 : axes);
  text += axes == 3 ? "space: left-posterior-superior\n" : fmt::format("space dimension: {}\n", axes);
  text += fmt::format("sizes: {}{}\n", vector ? fmt::format("{} ", header.channels) : "", sizes(header));
  text += vector ? "space directions: none" : "space directions:";
  for (int a = 0; a < grid.dimension; ++a) {
    text += fmt::format(" ({})", numbers(header, grid.direction.col(a) * grid.spacing[a], 0, ","));
  }
  if (header.time) text += fmt::format(" (0,0,0,{})", time.spacing);
  const bool rgb = header.colour && header.channels > 2;
  text += "\nkinds:";
  if (vector) text += !rgb ? " vector" : header.channels == 3 ? " RGB-color" : " RGBA-color";
  for (int a = 0; a < axes; ++a) text += " domain";
  text += fmt::format("\nendian: {}\n", kBigEndian ? "big" : "little");
  text += fmt::format("encoding: {}\n", payload.compressed ? "gzip" : "raw");
  text += fmt::format("space origin: ({})\n", numbers(header, grid.origin.mm, time.origin, ","));
  return text + (payload.data_file.empty() ? "\n" : fmt::format("data file: {}\n", payload.data_file));
}

}  // namespace voxwarp::io
