// Guy's Image Processing Lab format: 256 bytes of header and then the voxels, all big-endian.
#include <algorithm>

#include "core/bytes.h"
#include "core/text.h"
#include "files/inflate.h"
#include "formats/format.h"
#include "formats/pixel_names.h"

namespace voxwarp::io {
namespace {

/// Offsets. Sizes, spacings and origins come in fours, the last being time.
constexpr std::size_t kGiplSizes = 0, kGiplType = 8, kGiplSpacings = 10, kGiplOrigins = 204, kGiplMagic = 252,
                      kGiplBytes = 256;
constexpr std::array<std::uint32_t, 2> kGiplMagics{0xefffe9b0, 0x2ae389b8};
constexpr std::endian kGiplOrder = std::endian::big;

bool starts_as_gipl(std::string_view start) {
  return std::ranges::count(kGiplMagics, binary_at<std::uint32_t>(start, kGiplMagic, kGiplOrder)) != 0;
}

PixelType gipl_type(const std::filesystem::path& file, std::uint16_t code) {
  constexpr std::uint16_t kBinary = 1;  // ITK keeps a byte for each voxel of this type.
  if (code == kBinary) return PixelType::uint8;
  const auto found = std::ranges::find(kPixelNames, code, &PixelNames::gipl);
  if (code == 0 || found == kPixelNames.end())
    refuse_input(file, "has pixels of the GIPL type {}; only integers, float and double are read", code);
  return found->type;
}

Inspection inspect_gipl(const InputFile& file, const ReadOptions& /*options*/) {
  // A plain file whose width is 8075 starts like gzip too, but has its magic number in place.
  std::string bytes = file.text(0, kGiplBytes);
  const bool gzip = !starts_as_gipl(bytes) && starts_as_gzip(file);
  if (gzip) bytes = inflated_start(file, kGiplBytes);
  if (bytes.size() < kGiplBytes) refuse_input(file.path(), "is truncated: it is shorter than a GIPL header");
  if (!starts_as_gipl(bytes)) refuse_input(file.path(), "is not a GIPL file");

  StatedHeader stated{.pixel_type =
                          gipl_type(file.path(), binary_at<std::uint16_t>(bytes, kGiplType, kGiplOrder))};
  for (std::size_t a = 0; a < 4; ++a) {
    stated.axes.push_back(plain_axis(a, binary_at<std::uint16_t>(bytes, kGiplSizes + 2 * a, kGiplOrder),
                                     binary_at<float>(bytes, kGiplSpacings + 4 * a, kGiplOrder),
                                     binary_at<double>(bytes, kGiplOrigins + 8 * a, kGiplOrder)));
  }
  // The header has no dimension. A 2D image's third axis is one plane, with the default placement.
  const auto is_unused = [&](const StatedAxis& axis) {
    return axis.size == 0 ||
           (axis.size == 1 &&
            (stated.axes.size() == 4 || (axis.origin == 0 && (axis.spacing == 1 || axis.spacing == 0))));
  };
  while (stated.axes.size() > 2 && is_unused(stated.axes.back())) stated.axes.pop_back();
  Inspection found{checked_header(file.path(), stated),
                   after_header(file.path(), kGiplBytes, gzip, stated.pixel_type, kGiplOrder)};
  found.header.space.unit_mm = 1;
  return found;
}

VolumeLayout gipl_layout(const std::filesystem::path& file, const ImageHeader& header, bool /*compress*/) {
  const Grid& grid = header.grid;
  std::string bytes(kGiplBytes, '\0');
  for (int a = 0; a < 4; ++a) {
    const bool used = a < grid.dimension;
    const auto at = static_cast<std::size_t>(a);
    set_binary(bytes, kGiplSizes + 2 * at, static_cast<std::uint16_t>(used ? grid.size[a] : 1), kGiplOrder);
    set_binary(bytes, kGiplSpacings + 4 * at, static_cast<float>(used ? grid.spacing[a] : 1), kGiplOrder);
    set_binary(bytes, kGiplOrigins + 8 * at, used ? grid.origin.mm[a] : 0.0, kGiplOrder);
  }
  set_binary(bytes, kGiplType, names_of(header.pixel_type).gipl, kGiplOrder);
  set_binary(bytes, kGiplMagic, kGiplMagics[0], kGiplOrder);
  const bool gzip = has_extension(file, ".gz");
  return {.header_file = file,
          .header = [bytes](std::int64_t) { return bytes; },
          .compression = gzip ? Compression::gzip : Compression::none,
          .header_is_compressed = gzip,
          .order = kGiplOrder};
}

}  // namespace

Format gipl_format() {
  using enum PixelType;
  return {.name = "GIPL",
          .extensions = {".gipl", ".gipl.gz"},
          .recognises = starts_as_gipl,
          .inspect = inspect_gipl,
          .capacity = {.dimension = 3,
                       .axis_voxels = 65'535,
                       .any_channels = false,
                       .types = {int8, uint8, int16, uint16, float32, float64}},
          .layout = gipl_layout,
          .losses = lost_direction};
}

}  // namespace voxwarp::io
