// FreeSurfer's format: 284 bytes of header and then the voxels, all big-endian; an .mgz file is gzipped
// whole. The header places the voxel at half of each size, in RAS.
#include <algorithm>

#include "core/bytes.h"
#include "core/text.h"
#include "files/inflate.h"
#include "formats/format.h"

namespace voxwarp::io {
namespace {

constexpr std::size_t kMghSizes = 4, kMghType = 20, kMghIsPlaced = 28, kMghSpacing = 30, kMghDirection = 42,
                      kMghCentre = 78, kMghBytes = 284;
constexpr std::endian kMghOrder = std::endian::big;
/// The first number is the version, and from FreeSurfer 8 on, in its upper bytes, what the values are.
constexpr std::int32_t kMghVersion = 1, kMghLabels = 1;
constexpr std::array<std::pair<std::int32_t, PixelType>, 5> kMghTypes{{{0, PixelType::uint8},
                                                                       {1, PixelType::int32},
                                                                       {3, PixelType::float32},
                                                                       {4, PixelType::int16},
                                                                       {10, PixelType::uint16}}};

Vec3 swap_ras_and_lps(const Vec3& vector) { return {-vector[0], -vector[1], vector[2]}; }

Inspection inspect_mgh(const InputFile& file, const ReadOptions& /*options*/) {
  const bool gzip = starts_as_gzip(file);
  const std::string bytes = gzip ? inflated_start(file, kMghBytes) : file.text(0, kMghBytes);
  if (bytes.size() < kMghBytes) refuse_input(file.path(), "is truncated: it is shorter than an MGH header");
  const auto whole = [&](std::size_t at) { return binary_at<std::int32_t>(bytes, at, kMghOrder); };
  const auto three = [&](std::size_t at) {
    return Vec3(binary_at<float>(bytes, at, kMghOrder), binary_at<float>(bytes, at + 4, kMghOrder),
                binary_at<float>(bytes, at + 8, kMghOrder));
  };
  if ((whole(0) & 0xff) != kMghVersion) refuse_input(file.path(), "is not an MGH file");
  const auto type = std::ranges::find(kMghTypes, whole(kMghType), &std::pair<std::int32_t, PixelType>::first);
  if (type == kMghTypes.end())
    refuse_input(file.path(), "has pixels of the MGH type {}; only integers and float are read",
                 whole(kMghType));

  // A file without a placement is coronal, with voxels of 1 mm about the origin.
  const bool placed = binary_at<std::int16_t>(bytes, kMghIsPlaced, kMghOrder) > 0;
  const std::array<Vec3, 3> coronal{Vec3(-1, 0, 0), Vec3(0, 0, -1), Vec3(0, 1, 0)};
  const Vec3 spacing = placed ? three(kMghSpacing) : Vec3::Ones();
  Vec3 origin = placed ? swap_ras_and_lps(three(kMghCentre)) : Vec3::Zero();
  StatedHeader stated{.pixel_type = type->second};
  for (std::size_t a = 0; a < 3; ++a) {
    const Vec3 unit = swap_ras_and_lps(placed ? three(kMghDirection + 12 * a) : coronal[a]);
    const StatedAxis& axis = stated.axes.emplace_back(
        StatedAxis{whole(kMghSizes + 4 * a), spacing[static_cast<int>(a)], 0, {unit[0], unit[1], unit[2]}});
    origin -= unit * (axis.spacing * static_cast<double>(axis.size) / 2);
  }
  for (int a = 0; a < 3; ++a) stated.axes[a].origin = origin[a];
  stated.axes.push_back(plain_axis(3, whole(kMghSizes + 12)));
  Inspection found{checked_header(file.path(), stated),
                   after_header(file.path(), kMghBytes, gzip, type->second, kMghOrder)};
  found.header.space.unit_mm = 1;
  if (whole(0) >> 8 == kMghLabels) found.header.values.content = Content::labels;
  return found;
}

VolumeLayout mgh_layout(const std::filesystem::path& file, const ImageHeader& header, bool /*compress*/) {
  const Grid& grid = header.grid;
  std::string bytes;
  const auto type =
      std::ranges::find(kMghTypes, header.pixel_type, &std::pair<std::int32_t, PixelType>::second);
  for (const std::int64_t number :
       {std::int64_t{kMghVersion}, grid.size[0], grid.size[1], grid.size[2], header.frames(),
        std::int64_t{type == kMghTypes.end() ? 0 : type->first}, std::int64_t{0}}) {
    append_binary(bytes, static_cast<std::int32_t>(number), kMghOrder);
  }
  append_binary(bytes, std::int16_t{1}, kMghOrder);
  for (const Vec3& vector : {grid.spacing, swap_ras_and_lps(grid.direction.col(0)),
                             swap_ras_and_lps(grid.direction.col(1)), swap_ras_and_lps(grid.direction.col(2)),
                             swap_ras_and_lps(grid.to_point({to_vector(grid.size) / 2}).mm)}) {
    for (const double part : vector) append_binary(bytes, static_cast<float>(part), kMghOrder);
  }
  bytes.resize(kMghBytes);
  const bool gzip = !has_extension(file, ".mgh");
  return {.header_file = file,
          .header = [bytes](std::int64_t) { return bytes; },
          .compression = gzip ? Compression::gzip : Compression::none,
          .header_is_compressed = gzip,
          .order = kMghOrder};
}

std::vector<std::string_view> mgh_losses(const std::filesystem::path& /*file*/, const ImageHeader& header) {
  std::vector<std::string_view> parts;
  if (is_origin_rounded(header.grid)) parts.emplace_back("the last digits of the origin");
  if (header.grid.dimension == 2) parts.emplace_back("the dimension, which is read back as 3");
  return parts;
}

}  // namespace

Format mgh_format() {
  using enum PixelType;
  return {.name = "MGH",
          .extensions = {".mgz", ".mgh", ".mgh.gz"},
          .inspect = inspect_mgh,
          .capacity = {.any_channels = false, .types = {uint8, int16, int32, float32}},
          .layout = mgh_layout,
          .losses = mgh_losses};
}

}  // namespace voxwarp::io
