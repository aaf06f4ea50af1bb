#include <algorithm>
#include <stdexcept>

#include "writing/capacity.h"
#include "reading/checked_header.h"
#include "io/image_file.h"
#include "refuse.h"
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
  const std::optional<Ending> ending = ending_of(file);
  return ending && !is_picture(ending->format);
}

std::unique_ptr<ImageWriter> open_image(const std::filesystem::path& file, const ImageHeader& header,
                                        bool compress) {
  const Ending ending = writable_ending(file, header);
  return (is_picture(ending.format) ? open_picture : open_volume)(file, ending, header, compress);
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
