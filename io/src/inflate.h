#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

namespace voxwarp::io {

/// Fills `plain` from a zlib stream or a series of gzip members, and verifies their checksums. What the
/// stream holds beyond that is dropped. Throws an InputError that names `file`.
void inflate_whole(const std::filesystem::path& file, std::span<const std::byte> packed,
                   std::span<std::byte> plain);

/// Like inflate_whole, but stops as soon as `plain` is full, so `packed` may be just the start of a stream.
void inflate_start(const std::filesystem::path& file, std::span<const std::byte> packed,
                   std::span<std::byte> plain);

inline bool is_gzip(std::span<const std::byte> bytes) {
  return bytes.size() >= 2 && bytes[0] == std::byte{0x1f} && bytes[1] == std::byte{0x8b};
}

}  // namespace voxwarp::io
