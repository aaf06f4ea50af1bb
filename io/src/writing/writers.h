#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>

#include "format.h"
#include "io/image_file.h"

namespace voxwarp::io {

/// For all but the pictures. Passes each piece on to the disk.
std::unique_ptr<ImageWriter> open_volume(const std::filesystem::path& file, const Ending& ending,
                                         const ImageHeader& header, bool compress);

/// For TIFF, PNG and JPEG. Gathers the image and encodes it whole.
std::unique_ptr<ImageWriter> open_picture(const std::filesystem::path& file, const Ending& ending,
                                          const ImageHeader& header, bool compress);

/// Throws std::logic_error unless `rows` are whole rows that fit after the `received` bytes.
void check_piece(const ImageHeader& header, std::int64_t received, std::span<const std::byte> rows);

/// Throws an OutputError unless the `received` bytes are the whole image.
void check_complete(const std::filesystem::path& file, const ImageHeader& header, std::int64_t received);

}  // namespace voxwarp::io
