#pragma once

#include <cstdint>
#include <filesystem>

#include "formats/stated_header.h"
#include "io/image_file.h"

namespace voxwarp::io {

/// Keeps the byte count of the largest image within 64 bits, and fits every format's header.
constexpr int kMaxChannels = 32'767;

/// Drops axes of length 1 past the third, and moves the sign of a spacing into the direction. Throws an
/// InputError if what remains is not a 2D, 3D or 4D grid within the limits.
ImageHeader checked_header(const std::filesystem::path& file, const StatedHeader& stated);

/// The same test of a header that has been changed since.
void check_limits(const std::filesystem::path& file, const ImageHeader& header);

/// Whether a grid's axes are not at right angles.
bool is_sheared(const Grid& grid);

/// Whether single precision would move the origin by a noticeable part of a voxel.
bool is_origin_rounded(const Grid& grid);

inline std::int64_t pixel_bytes(const ImageHeader& header) {
  return header.channels * static_cast<std::int64_t>(size_of(header.pixel_type));
}
inline std::int64_t image_bytes(const ImageHeader& header) {
  return header.voxel_count() * pixel_bytes(header);
}

}  // namespace voxwarp::io
