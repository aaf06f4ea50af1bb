#include <algorithm>
#include <stdexcept>

#include "writing/writers.h"

namespace voxwarp::io {

void check_piece(const ImageHeader& header, std::int64_t received, std::span<const std::byte> rows) {
  if (std::ssize(rows) % (header.grid.size[0] * pixel_bytes(header)) != 0 ||
      received + std::ssize(rows) > image_bytes(header)) {
    throw std::logic_error("a piece of an image is not whole rows, or passes its end");
  }
}

void check_complete(const std::filesystem::path& file, const ImageHeader& header, std::int64_t received) {
  if (received != image_bytes(header)) {
    refuse_output(file, "only {} of its {} bytes were supplied", received, image_bytes(header));
  }
}

bool writes_in_pieces(const std::filesystem::path& file, bool /*compress*/) {
  const Format* format = format_to_write(file);
  return format != nullptr && format->layout != nullptr;
}

std::vector<std::filesystem::path> files_written(const std::filesystem::path& file, bool compress) {
  if (!writes_in_pieces(file, compress)) return {file};
  const VolumeLayout layout = format_to_write(file)->layout(file, {}, compress);
  if (layout.header_file == layout.data_file) return {file};
  return {file, layout.header_file == file ? layout.data_file : layout.header_file};
}

std::unique_ptr<ImageWriter> open_image(const std::filesystem::path& file, const ImageHeader& header,
                                        bool compress) {
  const Format& format = writable_format(file, header);
  ImageHeader stored = header;
  const int n = header.grid.dimension;
  const Content content = header.values.content;
  const bool in_frame = content != Content::intensities && content != Content::labels;
  if (in_frame && header.channels != (content == Content::tensors ? n * (n + 1) / 2 : n)) {
    stored.values = {};  // It is some of the channels alone.
  } else if (in_frame) {
    stored.values = format.stored_values != nullptr ? format.stored_values(header) : ValueInfo{content};
  }
  auto writer = format.open != nullptr ? format.open(file, stored, compress)
                                       : open_volume(format.layout(file, stored, compress), stored);
  return in_frame && stored.values.content == content ? convert_values(header, stored, std::move(writer))
                                                      : std::move(writer);
}

void write_image(const std::filesystem::path& file, const Image& image, PixelType pixel_type) {
  constexpr std::int64_t kPieceVoxels = 1 << 18;
  const auto writer = open_image(file, {image.grid, pixel_type});
  const std::size_t step = divide_up(kPieceVoxels, image.grid.size[0]) * image.grid.size[0];
  HostArray<std::byte> pixels(step * size_of(pixel_type));
  for (std::span<const float> rest = image.voxels.span(); !rest.empty();) {
    const auto piece = rest.first(std::min(rest.size(), step));
    from_float(piece, pixel_type, pixels.data());
    writer->append(pixels.span().first(piece.size() * size_of(pixel_type)));
    rest = rest.subspan(piece.size());
  }
  writer->commit();
}

}  // namespace voxwarp::io
