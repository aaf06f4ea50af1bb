#include <itksys/Base64.h>
#include <libdeflate.h>
#include <png.h>

#include <array>
#include <bit>
#include <cstdio>
#include <cstring>
#include <new>

#include "formats/long_jump.h"
#include "io/picture.h"
#include "reading/rearrange.h"
#include "writing/writers.h"

namespace voxwarp::io {
namespace {

constexpr std::string_view kSignature = "\x89PNG\r\n\x1a\n";

/// Owns libpng's state, and keeps its messages from the terminal.
struct PngSession {
  explicit PngSession(bool writes) : writing(writes) {
    const auto create = writing ? png_create_write_struct : png_create_read_struct;
    png = create(PNG_LIBPNG_VER_STRING, this, fail, [](png_structp, png_const_charp) {});
    if (png == nullptr) throw std::bad_alloc();
    info = png_create_info_struct(png);
  }
  PngSession(const PngSession&) = delete;
  PngSession& operator=(const PngSession&) = delete;
  ~PngSession() {
    writing ? png_destroy_write_struct(&png, &info) : png_destroy_read_struct(&png, &info, nullptr);
  }

  static void fail(png_structp failed, png_const_charp message) {
    PngSession& session = *static_cast<PngSession*>(png_get_error_ptr(failed));
    std::snprintf(session.error.data(), session.error.size(), "%s", message);
    std::longjmp(session.escape, 1);  // NOLINT(cert-err52-cpp)
  }

  bool writing;
  png_structp png = nullptr;
  png_infop info = nullptr;
  std::jmp_buf escape{};
  std::array<char, 200> error{};
};

/// A chunk is a length, a name, data, and a checksum of the name and data. Returns any EXIF data.
std::string_view check_chunks(const std::filesystem::path& file, std::string_view bytes) {
  constexpr std::size_t kFrame = 12;
  std::string_view exif;
  if (!kSignature.starts_with(bytes.substr(0, kSignature.size()))) refuse_input(file, "is not a PNG file");
  for (std::size_t at = kSignature.size(); at + kFrame <= bytes.size();) {
    const auto* chunk = reinterpret_cast<png_const_bytep>(&bytes[at]);
    const std::size_t length = png_get_uint_32(chunk);
    if (at + kFrame + length > bytes.size()) break;
    if (libdeflate_crc32(0, chunk + 4, 4 + length) != png_get_uint_32(chunk + 8 + length)) {
      refuse_input(file, "is corrupt: a checksum is wrong");
    }
    if (bytes.substr(at + 4, 4) == "eXIf") exif = bytes.substr(at + 8, length);
    if (bytes.substr(at + 4, 4) == "IEND") return exif;
    at += kFrame + length;
  }
  refuse_input(file, "is truncated: it ends before its last chunk");
}

void take_bytes(png_structp png, png_bytep bytes, std::size_t count) {
  auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
  if (count > rest.size()) png_error(png, "it ends too soon");
  std::memcpy(bytes, rest.data(), count);
  rest.remove_prefix(count);
}

void keep_bytes(png_structp png, png_bytep bytes, std::size_t count) {
  try {
    static_cast<std::string*>(png_get_io_ptr(png))->append(bytes, bytes + count);
    return;
  } catch (const std::bad_alloc&) {
    // No exception may pass through libpng, and no jump may leave a handler.
  }
  png_error(png, "out of memory");
}

/// Asks for whole bytes in this machine's order; returns the number of passes over the rows.
int choose_layout(png_structp png, png_infop info) {
  if (png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE) {
    png_set_palette_to_rgb(png);
  } else if (png_get_bit_depth(png, info) < 8) {
    png_set_expand_gray_1_2_4_to_8(png);
  }
  png_color_8p significant_bits = nullptr;
  if (png_get_sBIT(png, info, &significant_bits) != 0) png_set_shift(png, significant_bits);
  if (std::endian::native == std::endian::little) png_set_swap(png);
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  return passes;
}

/// Fills `pixels`, or reads only the header if it is empty. Returns that, and the orientation.
std::pair<StatedHeader, int> decode_png(const InputFile& file, std::span<std::byte> pixels) {
  const std::string bytes = file.text(0, file.size());
  const int orientation = exif_orientation(check_chunks(file.path(), bytes));
  std::string_view rest = bytes;
  PngSession session(false);
  png_structp png = session.png;
  png_infop info = session.info;
  int unit = 0;
  double spacing_x = 1;
  double spacing_y = 1;
  const bool sound = survives(session.escape, [&] {
    png_set_read_fn(png, &rest, take_bytes);
    png_read_info(png, info);
    png_get_sCAL(png, info, &unit, &spacing_x, &spacing_y);
    const int passes = choose_layout(png, info);
    if (pixels.empty()) return;
    const std::size_t row_bytes = png_get_rowbytes(png, info);
    if (row_bytes * png_get_image_height(png, info) != pixels.size()) png_error(png, "its size changed");
    for (int pass = 0; pass < passes; ++pass) {
      for (std::size_t at = 0; at < pixels.size(); at += row_bytes) {
        png_read_row(png, reinterpret_cast<png_bytep>(&pixels[at]), nullptr);
      }
    }
    png_read_end(png, nullptr);
  });
  if (!sound) refuse_input(file.path(), "is corrupt: {}", session.error.data());
  return {{{{png_get_image_width(png, info), spacing_x, 0, {1, 0}},
            {png_get_image_height(png, info), spacing_y, 0, {0, 1}}},
           png_get_bit_depth(png, info) == 16 ? PixelType::uint16 : PixelType::uint8,
           png_get_channels(png, info),
           true},
          orientation};
}

std::string encode_png(const std::filesystem::path& file, const ImageHeader& header,
                       const std::byte* pixels) {
  const std::int64_t width = header.grid.size[0], height = header.grid.size[1];
  constexpr std::array kByChannels{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                   PNG_COLOR_TYPE_RGB_ALPHA};
  const auto value_bytes = static_cast<int>(size_of(header.pixel_type));
  const std::string spacing_x = fmt::format("{}", header.grid.spacing[0]);
  const std::string spacing_y = fmt::format("{}", header.grid.spacing[1]);
  std::string bytes;
  PngSession session(true);
  png_structp png = session.png;
  const bool sound = survives(session.escape, [&] {
    png_set_write_fn(png, &bytes, keep_bytes, [](png_structp) {});
    png_set_compression_level(png, 1);
    png_set_IHDR(png, session.info, width, height, 8 * value_bytes, kByChannels[header.channels - 1],
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_set_sCAL_s(png, session.info, PNG_SCALE_METER, spacing_x.c_str(), spacing_y.c_str());
    png_write_info(png, session.info);
    if (std::endian::native == std::endian::little) png_set_swap(png);
    for (std::int64_t row = 0; row < height; ++row) {
      png_write_row(png,
                    reinterpret_cast<png_const_bytep>(pixels + row * width * header.channels * value_bytes));
    }
    png_write_end(png, nullptr);
  });
  if (!sound) refuse_output(file, "{}", session.error.data());
  return bytes;
}

Inspection inspect_png(const InputFile& file, const ReadOptions& options) {
  const auto [stated, orientation] = decode_png(file, {});
  Inspection found{checked_header(file.path(), stated),
                   decoded_by(stated.pixel_type, [path = file.path()](std::span<std::byte> pixels) {
                     decode_png(InputFile(path), pixels);
                   })};
  if (options.calibration == Calibration::declared) set_upright(found, orientation);
  return found;
}

std::unique_ptr<ImageWriter> open_png(const std::filesystem::path& file, const ImageHeader& header,
                                      bool /*compress*/) {
  return gather_image(file, header, [=](PendingFile& pending, const std::byte* pixels) {
    pending.append(encode_png(file, header, pixels));
  });
}

}  // namespace

std::string png_address(std::span<const std::uint8_t> pixels, std::int64_t width, int channels) {
  const ImageHeader header{
      {2, {width, std::ssize(pixels) / channels / width, 1}}, PixelType::uint8, channels};
  const std::string file = encode_png("a picture", header, std::as_bytes(pixels).data());
  std::vector<unsigned char> digits(file.size() / 3 * 4 + 4);
  digits.resize(itksysBase64_Encode(reinterpret_cast<const unsigned char*>(file.data()), file.size(),
                                    digits.data(), 0));
  return "data:image/png;base64," + std::string(digits.begin(), digits.end());
}

Format png_format() {
  return {.name = "PNG",
          .extensions = {".png"},
          .recognises = [](std::string_view start) { return start.starts_with(kSignature); },
          .inspect = inspect_png,
          .declares_more = true,
          .capacity = {.dimension = 2,
                       .axis_voxels = 1'000'000,
                       .any_channels = false,
                       .colour_channels = {2, 3, 4},
                       .types = {PixelType::uint8, PixelType::uint16}},
          .open = open_png,
          .losses = lost_placement};
}

}  // namespace voxwarp::io
