// Where a file keeps its voxels, and reading them from there. ITK's readers would need a second copy of the
// image, and return truncated or corrupt MetaImage and NIfTI data without complaint.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "core/pixel.h"

namespace voxwarp::io {

enum class Encoding { raw, deflate, text };

struct Storage {
  /// As an offset: the voxels are the file's last bytes.
  static constexpr std::int64_t kAtEnd = -1;

  std::vector<std::filesystem::path> files;  ///< Each holds an equal share of the voxels.
  std::int64_t offset = 0;                   ///< In each file.
  Encoding encoding = Encoding::raw;
  std::int64_t packed_bytes = 0;     ///< The length of the compressed data, or 0 if the header does not say.
  std::int64_t inflated_offset = 0;  ///< Bytes before the voxels, within the compressed data.
  PixelType type = PixelType::float32;
  bool swapped = false;  ///< The byte order is not this machine's.
  double slope = 1;
  double intercept = 0;
};

/// Throws an InputError if a file is missing, or too short for its share of `count` values.
void check_length(const Storage& storage, std::int64_t count);

/// NaN and infinite voxels become 0; returns how many there were.
std::size_t load(const Storage& storage, std::span<float> voxels);

/// The same, for voxels that are in memory, with the type, byte order and scale of `storage`.
std::size_t convert(const Storage& storage, std::byte* pixels, std::span<float> voxels);

}  // namespace voxwarp::io
