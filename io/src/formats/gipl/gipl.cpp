// Guy's Image Processing Lab format: 256 bytes of header and then the voxels, all big-endian. ITK's class for
// it notices neither truncation nor a full disk.
#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "headers.h"
#include "files/inflate.h"
#include "reading/inspect.h"
#include "pixel_names.h"
#include "refuse.h"

namespace voxwarp::io {
namespace {

/// Offsets. Sizes, spacings and origins come in fours, the last being time.
constexpr std::size_t kGiplSizes = 0, kGiplType = 8, kGiplSpacings = 10, kGiplOrigins = 204, kGiplMagic = 252,
                      kGiplBytes = 256;
constexpr std::array<std::uint32_t, 2> kGiplMagics{0xefffe9b0, 0x2ae389b8};
/// ITK keeps a byte for each voxel of this type.
constexpr std::uint16_t kGiplBinary = 1;

template <class Number>
Number gipl_number(const std::string& header, std::size_t offset, int index = 0) {
  std::array<char, sizeof(Number)> bytes{};
  header.copy(bytes.data(), bytes.size(), offset + index * bytes.size());
  if (std::endian::native == std::endian::little) std::ranges::reverse(bytes);
  return std::bit_cast<Number>(bytes);
}

template <class Number>
void set_gipl_number(std::string& header, std::size_t offset, int index, Number number) {
  auto bytes = std::bit_cast<std::array<char, sizeof number>>(number);
  if (std::endian::native == std::endian::little) std::ranges::reverse(bytes);
  std::ranges::copy(bytes, &header[offset + index * bytes.size()]);
}

PixelType gipl_type(const std::filesystem::path& file, std::uint16_t code) {
  if (code == kGiplBinary) return PixelType::uint8;
  for (const PixelNames& names : kPixelNames) {
    if (code != 0 && names.gipl == code) return names.type;
  }
  refuse_input(file, "has pixels of the GIPL type {}; only integers, float and double are read", code);
}

}  // namespace

Inspection inspect_gipl(const InputFile& file) {
  // A plain file whose width is 8075 starts like gzip too, but has its magic number in place.
  const auto is_gipl = [](const std::string& start) {
    return start.size() == kGiplBytes &&
           std::ranges::count(kGiplMagics, gipl_number<std::uint32_t>(start, kGiplMagic)) != 0;
  };
  std::string bytes = file.text(0, kGiplBytes);
  const bool gzip = !is_gipl(bytes) && starts_as_gzip(file);
  if (gzip) bytes = inflated_start(file, kGiplBytes);
  if (bytes.size() < kGiplBytes) refuse_input(file.path(), "is truncated: it is shorter than a GIPL header");
  if (!is_gipl(bytes)) refuse_input(file.path(), "is not a GIPL file");

  StatedHeader stated{.pixel_type = gipl_type(file.path(), gipl_number<std::uint16_t>(bytes, kGiplType))};
  for (int a = 0; a < 4; ++a) {
    StatedAxis axis{gipl_number<std::uint16_t>(bytes, kGiplSizes, a),
                    gipl_number<float>(bytes, kGiplSpacings, a), gipl_number<double>(bytes, kGiplOrigins, a),
                    std::vector<double>(4)};
    axis.direction[a] = 1;
    stated.axes.push_back(axis);
  }
  // The header has no dimension. A 2D image's third axis is one plane, with the default placement.
  const auto is_unused = [&](const StatedAxis& axis) {
    return axis.size == 0 ||
           (axis.size == 1 &&
            (stated.axes.size() == 4 || (axis.origin == 0 && (axis.spacing == 1 || axis.spacing == 0))));
  };
  while (stated.axes.size() > 2 && is_unused(stated.axes.back())) stated.axes.pop_back();

  Storage storage{.files = {file.path()},
                  .encoding = gzip ? Encoding::deflate : Encoding::raw,
                  .type = stated.pixel_type,
                  .swapped = std::endian::native == std::endian::little};
  (gzip ? storage.inflated_offset : storage.offset) = kGiplBytes;
  return {checked_header(file.path(), stated), storage};
}

std::string gipl_header(const ImageHeader& header) {
  const Grid& grid = header.grid;
  std::string bytes(kGiplBytes, '\0');
  for (int a = 0; a < 4; ++a) {
    const bool used = a < grid.dimension;
    set_gipl_number(bytes, kGiplSizes, a, static_cast<std::uint16_t>(used ? grid.size[a] : 1));
    set_gipl_number(bytes, kGiplSpacings, a, static_cast<float>(used ? grid.spacing[a] : 1));
    set_gipl_number(bytes, kGiplOrigins, a, used ? grid.origin.mm[a] : 0.0);
  }
  set_gipl_number(bytes, kGiplType, 0, names_of(header.pixel_type).gipl);
  set_gipl_number(bytes, kGiplMagic, 0, kGiplMagics[0]);
  return bytes;
}

}  // namespace voxwarp::io
