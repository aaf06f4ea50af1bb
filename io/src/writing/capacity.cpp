// What each format can hold, and what it loses.
#include "writing/capacity.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>
#include <vector>

#include "reading/checked_header.h"
#include "codecs.h"
#include "core/limits.h"
#include "pixel_names.h"
#include "refuse.h"

namespace voxwarp::io {
namespace {

struct Capacity {
  int dimension = 3;
  std::int64_t axis_voxels = kMaxAxisVoxels;
  std::int64_t slices = kMaxAxisVoxels;
  std::int64_t bytes = std::numeric_limits<std::int64_t>::max();
  bool any_channels = true;
  std::vector<int> colour_channels;  ///< The counts that it holds otherwise, besides 1.
  std::vector<PixelType> types;      ///< Empty for all. Only those that ITK reads back.
};

Capacity capacity_of(Format format, int channels) {
  using enum PixelType;
  switch (format) {
    case Format::nifti: return {.axis_voxels = 32'767};
    case Format::gipl:
      return {.axis_voxels = 65'535,
              .any_channels = false,
              .types = {int8, uint8, int16, uint16, float32, float64}};
    case Format::dicom:
      return {.axis_voxels = 65'535,
              .bytes = 0xfffffffe,
              .any_channels = false,
              .colour_channels = {3},
              .types = channels > 1 ? std::vector{uint8, uint16}
                                    : std::vector{int8, uint8, int16, uint16, int32, uint32}};
    case Format::tiff: return {.slices = 65'535, .types = {int8, uint8, int16, uint16, float32}};
    case Format::png:
      return {.dimension = 2,
              .axis_voxels = 1'000'000,
              .any_channels = false,
              .colour_channels = {2, 3, 4},
              .types = {uint8, uint16}};
    case Format::jpeg:
      return {.dimension = 2,
              .axis_voxels = 65'500,
              .any_channels = false,
              .colour_channels = {3},
              .types = {uint8}};
    default: return {};
  }
}

bool holds_type(const Capacity& capacity, PixelType type) {
  return capacity.types.empty() || std::ranges::count(capacity.types, type) != 0;
}

/// Vectors pass for colours only as they are: converting a field to bytes would ruin it.
bool holds_channels(const Capacity& capacity, const ImageHeader& header) {
  return header.channels == 1 || capacity.any_channels ||
         (std::ranges::count(capacity.colour_channels, header.channels) != 0 &&
          (header.colour || holds_type(capacity, header.pixel_type)));
}

struct TypeRange {
  double lowest;
  double highest;
  int digits;
};

TypeRange range_of(PixelType type) {
  return with_pixel_type(type, [](auto zero) {
    using Limits = std::numeric_limits<decltype(zero)>;
    return TypeRange{static_cast<double>(Limits::lowest()), static_cast<double>(Limits::max()),
                     Limits::digits};
  });
}

/// Less is better: first the range that `stored` covers, then the digits that it drops, then its size.
std::tuple<double, int, std::size_t> distance_between(PixelType wanted, PixelType stored) {
  const TypeRange from = range_of(wanted);
  const TypeRange to = range_of(stored);
  return {std::max(from.lowest, to.lowest) - std::min(from.highest, to.highest),
          is_integer(stored) ? 0 : std::max(from.digits - to.digits, 0), size_of(stored)};
}

double rounding_to_float(const Vec3& vector) {
  double most = 0;
  for (const double exact : vector) {
    // The vectoriser of g++ 12 drops a conversion to float and back.
    const volatile auto rounded = static_cast<float>(exact);
    most = std::max(most, std::abs(exact - rounded));
  }
  return most;
}

/// The parts of a grid's geometry that a format will not give back.
std::vector<std::string_view> lost_parts(Format format, const Grid& grid) {
  constexpr double kSameDirection = 1e-6, kSameSpacing = 1e-3, kSameVoxel = 0.01;
  const bool placed = !grid.origin.mm.isZero(0);
  const bool turned = !grid.direction.isIdentity(kSameDirection);
  std::vector<std::string_view> parts;
  const auto lose = [&](bool condition, std::string_view part) {
    if (condition) parts.push_back(part);
  };
  if (format == Format::nifti) {
    lose(rounding_to_float(grid.origin.mm) > kSameVoxel * grid.spacing.minCoeff(),
         "the last digits of the origin");
    lose(is_sheared(grid), "the shear of the axes, except in the sform, which ITK then passes over");
  } else if (format == Format::gipl) {
    lose(turned, "the direction");
  } else if (format == Format::dicom && grid.dimension == 3) {
    lose(is_sheared(grid) || determinant(grid.direction) < 0,
         "the direction of the third axis, except in the frames' positions, which some readers pass over");
  } else if (format == Format::dicom || is_picture(format)) {
    lose(placed, "the origin");
    lose(turned, "the direction");
    lose(grid.dimension == 3 && grid.spacing[2] != 1, "the slice spacing");
    if (format == Format::jpeg) {
      const auto [x, y] = jpeg_spacing(grid.spacing[0], grid.spacing[1]);
      lose(std::max(std::abs(x / grid.spacing[0] - 1), std::abs(y / grid.spacing[1] - 1)) > kSameSpacing,
           "the exact spacing");
    }
  }
  return parts;
}

}  // namespace

Ending writable_ending(const std::filesystem::path& file, const ImageHeader& header) {
  const std::optional<Ending> ending = ending_of(file);
  if (!ending) refuse_output(file, "no format has this ending; choose {}", kEndings);
  const Capacity capacity = capacity_of(ending->format, header.channels);
  const std::string_view format = name_of(ending->format);
  const Grid& grid = header.grid;

  if (std::ranges::min(grid.size) < 1 || header.channels < 1) refuse_output(file, "the image has no voxels");
  if (std::ranges::max(grid.size) > kMaxAxisVoxels || grid.count() > kMaxImageVoxels ||
      header.channels > kMaxChannels) {
    refuse_output(file, "the limits are {} voxels on an axis, {} in all and {} channels", kMaxAxisVoxels,
                  kMaxImageVoxels, kMaxChannels);
  }
  if (grid.dimension > capacity.dimension) {
    refuse_output(file, "{} holds only 2D images; choose mha, nii, nrrd or tif", format);
  }
  if (header.time && ending->format != Format::meta && ending->format != Format::nifti &&
      ending->format != Format::nrrd)
    refuse_output(file, "{} holds no 4D images; choose mha, nii or nrrd", format);
  if (!holds_channels(capacity, header)) {
    refuse_output(file, "{} cannot hold these {} values in a voxel; choose mha, nii or nrrd", format,
                  header.channels);
  }
  if (std::max(std::ranges::max(grid.size), header.frames()) > capacity.axis_voxels) {
    refuse_output(file, "{} holds at most {} voxels on an axis; choose mha or nrrd", format,
                  capacity.axis_voxels);
  }
  if (grid.size[2] > capacity.slices) {
    refuse_output(file, "{} holds at most {} slices; choose mha or nrrd", format, capacity.slices);
  }
  if (image_bytes(header) > capacity.bytes) {
    refuse_output(file, "{} holds at most {} bytes of voxels; choose mha, nii or nrrd", format,
                  capacity.bytes);
  }
  if (!holds_type(capacity, header.pixel_type)) {
    std::vector<std::string_view> names;
    for (const PixelType type : capacity.types) names.push_back(names_of(type).elastix);
    refuse_output(file,
                  R"({} cannot hold "{}" pixels; choose the pixel type "{}", or the format mha, nii or nrrd)",
                  format, names_of(header.pixel_type).elastix, fmt::join(names, R"(" or ")"));
  }
  return *ending;
}

void check_writable(const std::filesystem::path& file, const ImageHeader& header) {
  writable_ending(file, header);
}

PixelType storable_type(const std::filesystem::path& file, const ImageHeader& header) {
  const std::optional<Ending> ending = ending_of(file);
  if (!ending) return header.pixel_type;
  const Capacity capacity = capacity_of(ending->format, header.channels);
  if (holds_type(capacity, header.pixel_type) || !holds_channels(capacity, header)) return header.pixel_type;
  return std::ranges::min(capacity.types, {},
                          [&](PixelType stored) { return distance_between(header.pixel_type, stored); });
}

std::optional<std::string> lost_geometry(const std::filesystem::path& file, const ImageHeader& header) {
  const std::optional<Ending> ending = ending_of(file);
  if (!ending) return std::nullopt;
  const std::vector<std::string_view> parts = lost_parts(ending->format, header.grid);
  if (parts.empty()) return std::nullopt;
  const std::string others = fmt::format("{}", fmt::join(parts.begin(), parts.end() - 1, ", "));
  return about(file, "{} loses {}{}{}; mha and nrrd keep the whole geometry", name_of(ending->format), others,
               others.empty() ? "" : " and ", parts.back());
}

}  // namespace voxwarp::io
