// What each format can hold, and what it loses.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>
#include <vector>

#include "formats/pixel_names.h"
#include "writing/writers.h"

namespace voxwarp::io {
namespace {

Capacity capacity_of(const Format& format, int channels) {
  Capacity capacity = format.capacity;
  if (channels > 1 && !capacity.colour_types.empty()) capacity.types = capacity.colour_types;
  return capacity;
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

}  // namespace

std::vector<std::string_view> lost_direction(const std::filesystem::path& /*file*/,
                                             const ImageHeader& header) {
  constexpr double kSameDirection = 1e-6;
  if (header.grid.direction.isIdentity(kSameDirection)) return {};
  return {"the direction"};
}

std::vector<std::string_view> lost_placement(const std::filesystem::path& file, const ImageHeader& header) {
  std::vector<std::string_view> parts = lost_direction(file, header);
  if (!header.grid.origin.mm.isZero(0)) parts.insert(parts.begin(), "the origin");
  return parts;
}

const Format& writable_format(const std::filesystem::path& file, const ImageHeader& header) {
  const Format* found = format_to_write(file);
  if (found == nullptr) {
    refuse_output(file, "{}; choose {}",
                  format_named(file) == nullptr ? "no format has this extension" : "this format is only read",
                  kUsualExtensions);
  }
  const Capacity capacity = capacity_of(*found, header.channels);
  const std::string_view format = found->name;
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
  if (header.time && capacity.dimension < 4)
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
  return *found;
}

void check_writable(const std::filesystem::path& file, const ImageHeader& header) {
  writable_format(file, header);
}

PixelType storable_type(const std::filesystem::path& file, const ImageHeader& header) {
  const Format* format = format_to_write(file);
  if (format == nullptr) return header.pixel_type;
  const Capacity capacity = capacity_of(*format, header.channels);
  if (holds_type(capacity, header.pixel_type) || !holds_channels(capacity, header)) return header.pixel_type;
  return std::ranges::min(capacity.types, {},
                          [&](PixelType stored) { return distance_between(header.pixel_type, stored); });
}

std::optional<std::string> lost_geometry(const std::filesystem::path& file, const ImageHeader& header) {
  const Format* format = format_to_write(file);
  if (format == nullptr || format->losses == nullptr) return std::nullopt;
  const std::vector<std::string_view> parts = format->losses(file, header);
  if (parts.empty()) return std::nullopt;
  const std::string others = fmt::format("{}", fmt::join(parts.begin(), parts.end() - 1, ", "));
  return about(file, "{} loses {}{}{}; mha and nrrd keep the whole geometry", format->name, others,
               others.empty() ? "" : " and ", parts.back());
}

}  // namespace voxwarp::io
