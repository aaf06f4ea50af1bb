#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>

#include "formats/format.h"

namespace voxwarp::io {

/// Passes each piece on to the disk.
std::unique_ptr<ImageWriter> open_volume(const VolumeLayout& layout, const ImageHeader& header);

/// For a library that encodes a whole image at a time.
using Encoder = std::function<void(PendingFile& file, const std::byte* pixels)>;
std::unique_ptr<ImageWriter> gather_image(const std::filesystem::path& file, const ImageHeader& header,
                                          Encoder encode);

/// Takes vectors or tensors as `given` describes them, and passes them on to `writer` as `stored` does.
std::unique_ptr<ImageWriter> convert_values(const ImageHeader& given, const ImageHeader& stored,
                                            std::unique_ptr<ImageWriter> writer);

/// Throws an OutputError if no format has this name's extension, or the format cannot hold such an image.
const Format& writable_format(const std::filesystem::path& file, const ImageHeader& header);

/// Throws std::logic_error unless `rows` are whole rows that fit after the `received` bytes.
void check_piece(const ImageHeader& header, std::int64_t received, std::span<const std::byte> rows);

/// Throws an OutputError unless the `received` bytes are the whole image.
void check_complete(const std::filesystem::path& file, const ImageHeader& header, std::int64_t received);

}  // namespace voxwarp::io
