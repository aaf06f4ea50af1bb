#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <string_view>

#include "headers.h"
#include "pixel_names.h"

namespace voxwarp::io {
namespace {

constexpr bool kBigEndian = std::endian::native == std::endian::big;

/// With the fewest digits that read back exactly.
std::string numbers(const Vec3& vector, int count, std::string_view separator = " ") {
  const Vec3 without_negative_zeros = vector.array() + 0.0;
  const double* first = without_negative_zeros.data();
  return fmt::format("{}", fmt::join(first, first + count, separator));
}

std::string sizes(const Grid& grid) {
  return fmt::format("{}", fmt::join(grid.size.begin(), grid.size.begin() + grid.dimension, " "));
}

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
  const int axes = grid.dimension;
  std::string text = fmt::format("ObjectType = Image\nNDims = {}\nBinaryData = True\n", axes);
  text += fmt::format("BinaryDataByteOrderMSB = {}\n", kBigEndian ? "True" : "False");
  text += fmt::format("CompressedData = {}\n", payload.compressed ? "True" : "False");
  if (payload.compressed) text += fmt::format("CompressedDataSize = {:<16}\n", payload.stored_bytes);
  text += "TransformMatrix =";
  for (int a = 0; a < axes; ++a) text += fmt::format(" {}", numbers(grid.direction.col(a), axes));
  text += fmt::format("\nOffset = {}\n", numbers(grid.origin.mm, axes));
  text += fmt::format("CenterOfRotation = {}\n", numbers(Vec3::Zero(), axes));
  text += fmt::format("AnatomicalOrientation = {}\n", anatomical_orientation(grid));
  text += fmt::format("ElementSpacing = {}\n", numbers(grid.spacing, axes));
  text += fmt::format("DimSize = {}\n", sizes(grid));
  if (header.channels > 1) text += fmt::format("ElementNumberOfChannels = {}\n", header.channels);
  text += fmt::format("ElementType = {}\n", names_of(header.pixel_type).meta);
  return text +
         fmt::format("ElementDataFile = {}\n", payload.data_file.empty() ? "LOCAL" : payload.data_file);
}

std::string nrrd_header(const ImageHeader& header, const Payload& payload) {
  const Grid& grid = header.grid;
  const int axes = grid.dimension;
  const bool vector = header.channels > 1;
  std::string text = fmt::format("NRRD0004\ntype: {}\n", names_of(header.pixel_type).nrrd);
  text += fmt::format("dimension: {}\n", vector ? axes + 1 : axes);
  text += axes == 3 ? "space: left-posterior-superior\n" : "space dimension: 2\n";
  text += fmt::format("sizes: {}{}\n", vector ? fmt::format("{} ", header.channels) : "", sizes(grid));
  text += vector ? "space directions: none" : "space directions:";
  for (int a = 0; a < axes; ++a) {
    text += fmt::format(" ({})", numbers(grid.direction.col(a) * grid.spacing[a], axes, ","));
  }
  const bool rgb = header.colour && header.channels > 2;
  text += "\nkinds:";
  if (vector) text += !rgb ? " vector" : header.channels == 3 ? " RGB-color" : " RGBA-color";
  for (int a = 0; a < axes; ++a) text += " domain";
  text += fmt::format("\nendian: {}\n", kBigEndian ? "big" : "little");
  text += fmt::format("encoding: {}\n", payload.compressed ? "gzip" : "raw");
  text += fmt::format("space origin: ({})\n", numbers(grid.origin.mm, axes, ","));
  return text + (payload.data_file.empty() ? "\n" : fmt::format("data file: {}\n", payload.data_file));
}

}  // namespace voxwarp::io
