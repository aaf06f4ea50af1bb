#include "formats/tiff/jpeg2000_block.h"

#include <openjpeg.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <memory>

namespace voxwarp::io {
namespace {

using PackedBytes = std::span<const std::byte>;
using Jpeg2000Image = std::unique_ptr<opj_image_t, decltype(&opj_image_destroy)>;

OPJ_SIZE_T take_packed(void* target, OPJ_SIZE_T most, void* source) {
  PackedBytes& rest = *static_cast<PackedBytes*>(source);
  if (rest.empty()) return static_cast<OPJ_SIZE_T>(-1);
  const std::size_t count = std::min(most, rest.size());
  std::memcpy(target, rest.data(), count);
  rest = rest.subspan(count);
  return count;
}

/// Null unless it is sound, and no larger than `shape`.
Jpeg2000Image decode_packed(PackedBytes rest, const TiffShape& shape) {
  const bool bare = !rest.empty() && rest[0] == std::byte{0xff};  // A code stream, without JP2's boxes.
  const std::unique_ptr<opj_codec_t, decltype(&opj_destroy_codec)> codec(
      opj_create_decompress(bare ? OPJ_CODEC_J2K : OPJ_CODEC_JP2), opj_destroy_codec);
  // With all of the data in its buffer, the stream never has to seek.
  const std::unique_ptr<opj_stream_t, decltype(&opj_stream_destroy)> stream(
      opj_stream_create(rest.size() + 1, OPJ_TRUE), opj_stream_destroy);
  if (!codec || !stream) throw std::bad_alloc();
  opj_stream_set_user_data(stream.get(), &rest, nullptr);
  opj_stream_set_user_data_length(stream.get(), rest.size());
  opj_stream_set_read_function(stream.get(), take_packed);
  opj_dparameters_t parameters;
  opj_set_default_decoder_parameters(&parameters);
  opj_image_t* made = nullptr;
  const bool has_header = opj_setup_decoder(codec.get(), &parameters) != 0 &&
                          opj_read_header(stream.get(), codec.get(), &made) != 0;
  Jpeg2000Image image(made, opj_image_destroy);
  const auto is_sound = [](const opj_image_comp_t& channel) {
    return channel.data != nullptr && channel.w > 0 && channel.h > 0;
  };
  if (!has_header || made->x1 - made->x0 > shape.width || made->y1 - made->y0 > shape.height ||
      opj_decode(codec.get(), stream.get(), made) == 0 ||
      static_cast<int>(made->numcomps) != shape.channels ||
      !std::ranges::all_of(std::span(made->comps, made->numcomps), is_sound)) {
    image.reset();
  }
  return image;
}

}  // namespace

bool decode_jpeg2000_block(PackedBytes packed, const TiffShape& shape, bool ycbcr, std::byte* block) {
  const Jpeg2000Image image = decode_packed(packed, shape);
  if (!image || size_of(shape.type) > 2) return false;
  std::memset(block, 0, shape.bytes());
  std::vector<int> pixel(shape.channels);
  for (std::size_t y = 0; y < image->y1 - image->y0; ++y) {
    std::byte* next = block + y * shape.width * shape.pixel_bytes();
    for (std::size_t x = 0; x < image->x1 - image->x0; ++x) {
      for (int c = 0; c < shape.channels; ++c) {
        const opj_image_comp_t& own = image->comps[c];  // Chroma may have fewer samples.
        pixel[c] = own.data[std::min<std::size_t>(y / own.dy, own.h - 1) * own.w +
                            std::min<std::size_t>(x / own.dx, own.w - 1)];
      }
      if (ycbcr && shape.channels == 3) {
        const double luma = pixel[0], blue = pixel[1] - 128, red = pixel[2] - 128;
        const auto level = [](double value) {
          return static_cast<int>(std::lround(std::clamp(value, 0.0, 255.0)));
        };
        pixel = {level(luma + 1.402 * red), level(luma - 0.344136 * blue - 0.714136 * red),
                 level(luma + 1.772 * blue)};
      }
      for (const int value : pixel) {
        const auto wide = static_cast<std::uint16_t>(value);
        if (size_of(shape.type) == 1) *next = static_cast<std::byte>(value);
        if (size_of(shape.type) == 2) std::memcpy(next, &wide, sizeof wide);
        next += size_of(shape.type);
      }
    }
  }
  return true;
}

}  // namespace voxwarp::io
