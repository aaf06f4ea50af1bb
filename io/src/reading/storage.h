// Where a file keeps its voxels, and reading them from there. ITK's readers would need a second copy of the
// image, and return truncated or corrupt MetaImage and NIfTI data without complaint.
#pragma once

#include <bit>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <vector>

#include "core/pixel.h"

namespace voxwarp::io {

enum class Encoding { raw, deflate, text, hex, library };

struct Storage {
  /// As an offset: the voxels are the file's last bytes.
  static constexpr std::int64_t kAtEnd = -1;

  std::vector<std::filesystem::path> files;  ///< Unless a library reads them, each holds an equal share.
  std::int64_t offset = 0;                   ///< In each file.
  Encoding encoding = Encoding::raw;
  std::int64_t packed_bytes = 0;     ///< The length of the compressed data, or 0 if the header does not say.
  std::int64_t inflated_offset = 0;  ///< Bytes before the voxels, within the compressed data.
  PixelType type = PixelType::float32;
  bool swapped = false;  ///< The byte order is not this machine's.
  double slope = 1;
  double intercept = 0;
  bool planar = false;  ///< One channel follows another, instead of lying side by side with it.
  std::function<void(std::span<std::byte>)> decode;  ///< For Encoding::library: fills in every pixel.
  bool sandboxed = false;  ///< `decode` does so from a child process, and needs SharedMemory.

  bool is_scaled() const { return slope != 1 || intercept != 0; }
};

/// Throws an InputError if a file is missing, or too short for its share of `count` values.
void check_length(const Storage& storage, std::int64_t count);

inline Storage decoded_by(PixelType type, std::function<void(std::span<std::byte>)> decode) {
  return {.encoding = Encoding::library, .type = type, .decode = std::move(decode)};
}

/// For voxels that follow a header in a file that may be gzipped whole.
inline Storage after_header(const std::filesystem::path& file, std::int64_t header_bytes, bool gzip,
                            PixelType type, std::endian order) {
  return {.files = {file},
          .offset = gzip ? 0 : header_bytes,
          .encoding = gzip ? Encoding::deflate : Encoding::raw,
          .inflated_offset = gzip ? header_bytes : 0,
          .type = type,
          .swapped = order != std::endian::native};
}

/// Values of the stored type, in this machine's byte order.
struct Chunk {
  std::int64_t first;
  std::int64_t count;
  const std::byte* bytes;
};

/// Passes all `count` values to `take`, from several threads, in chunks that are multiples of `unit`.
void read_chunks(const Storage& storage, std::int64_t count, int unit,
                 const std::function<void(const Chunk&)>& take);

/// Fills `pixels` with all values, unscaled.
void read_stored(const Storage& storage, std::span<std::byte> pixels);

/// Applies the slope and intercept. NaN and infinite values become 0; returns how many there were.
std::size_t to_scaled_float(const Storage& storage, const std::byte* bytes, std::span<float> values);

void swap_bytes(PixelType type, std::span<std::byte> pixels);

}  // namespace voxwarp::io
