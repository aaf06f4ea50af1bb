#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>

#include "core/platform/file.h"

namespace voxwarp::io {

/// Fills `plain` from a zlib stream or a series of gzip members, and verifies their checksums. What the
/// stream holds beyond that is dropped. Throws an InputError that names `file`.
void inflate_whole(const std::filesystem::path& file, std::span<const std::byte> packed,
                   std::span<std::byte> plain);

/// Throws an InputError unless the bare deflate stream at `offset` ends properly.
void check_deflate_stream(const InputFile& file, std::int64_t offset);

bool starts_as_gzip(const InputFile& file);

/// The first `count` bytes that a gzip file holds, unverified. Throws an InputError if it has fewer.
std::string inflated_start(const InputFile& file, std::size_t count);

}  // namespace voxwarp::io
