#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>  // jpeglib.h needs FILE.
#include <cstdlib>
#include <vector>

#include <jpeglib.h>

// The numbering of its codes depends on settings from jpeglib.h.
#include <jerror.h>

#include "codecs.h"
#include "refuse.h"

namespace voxwarp::io {
namespace {

constexpr int kQuality = 95;
/// By JFIF's density unit: none, dots an inch, dots a centimetre.
constexpr std::array<double, 3> kUnitMm{0, 25.4, 10};

/// Owns libjpeg's state, and keeps its messages from the terminal.
template <class State>
struct JpegSession {
  JpegSession() {
    state.err = jpeg_std_error(&errors);
    state.client_data = this;
    errors.error_exit = fail;
    errors.emit_message = [](j_common_ptr common, int /*level*/) {
      // After these warnings libjpeg would make pixels up.
      const int code = common->err->msg_code;
      if (code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE || code == JWRN_JPEG_EOF ||
          code == JWRN_MUST_RESYNC) {
        fail(common);
      }
    };
  }
  JpegSession(const JpegSession&) = delete;
  JpegSession& operator=(const JpegSession&) = delete;
  ~JpegSession() {
    jpeg_destroy(reinterpret_cast<j_common_ptr>(&state));
    std::free(output);
  }

  static void fail(j_common_ptr common) {
    JpegSession& session = *static_cast<JpegSession*>(common->client_data);
    common->err->format_message(common, session.error.data());
    std::longjmp(session.escape, 1);  // NOLINT(cert-err52-cpp)
  }

  State state{};
  jpeg_error_mgr errors{};
  std::jmp_buf escape{};
  std::array<char, JMSG_LENGTH_MAX> error{};
  unsigned char* output = nullptr;
};

/// Segments are skipped by their length, because a thumbnail within one has an end marker of its own.
void check_markers(const std::filesystem::path& file, std::string_view bytes) {
  constexpr std::size_t kFirstSegment = 0xc0, kFirstRestart = 0xd0, kEndOfImage = 0xd9, kFill = 0xff;
  if (!std::string_view("\xff\xd8").starts_with(bytes.substr(0, 2))) refuse_input(file, "is not a JPEG file");
  const auto byte = [&](std::size_t at) -> std::size_t {
    return at < bytes.size() ? static_cast<unsigned char>(bytes[at]) : 0;
  };
  for (std::size_t at = 0; at < bytes.size(); at = bytes.find('\xff', at + 1)) {
    const std::size_t marker = byte(at + 1);
    if (marker == kEndOfImage) return;
    if (marker >= kFirstSegment && marker != kFill && (marker < kFirstRestart || marker > kEndOfImage)) {
      at += 1 + (byte(at + 2) << 8 | byte(at + 3));
    }
  }
  refuse_input(file, "is truncated: it ends before its end marker");
}

struct Density {
  UINT8 unit;
  UINT16 x;
  UINT16 y;
};

/// JFIF holds whole numbers of dots; takes the unit that comes closer to the spacing.
Density density_for(double spacing_x, double spacing_y) {
  Density best{};
  double least_error = INFINITY;
  for (const UINT8 unit : {1, 2}) {
    const double x = std::clamp(std::round(kUnitMm[unit] / spacing_x), 1.0, 65535.0);
    const double y = std::clamp(std::round(kUnitMm[unit] / spacing_y), 1.0, 65535.0);
    const double error = std::abs(kUnitMm[unit] / x - spacing_x) + std::abs(kUnitMm[unit] / y - spacing_y);
    if (error >= least_error) continue;
    least_error = error;
    best = {unit, static_cast<UINT16>(x), static_cast<UINT16>(y)};
  }
  return best;
}

/// Adobe's programs, which write most CMYK files, store the light that each ink leaves.
void inks_to_rgb(const JSAMPLE* inks, std::size_t count, bool adobe, JSAMPLE* rgb) {
  const auto light = [&](std::size_t at) { return adobe ? inks[at] : MAXJSAMPLE - inks[at]; };
  for (std::size_t i = 0; i < count; ++i) {
    for (int c = 0; c < 3; ++c) rgb[3 * i + c] = light(4 * i + c) * light(4 * i + 3) / MAXJSAMPLE;
  }
}

}  // namespace

std::array<double, 2> jpeg_spacing(double x, double y) {
  const Density density = density_for(x, y);
  return {kUnitMm[density.unit] / density.x, kUnitMm[density.unit] / density.y};
}

StatedHeader decode_jpeg(const InputFile& file, std::span<std::byte> pixels) {
  const std::string bytes = file.text(0, file.size());
  check_markers(file.path(), bytes);
  JpegSession<jpeg_decompress_struct> session;
  jpeg_decompress_struct& state = session.state;
  const auto has_inks = [&] { return state.out_color_space == JCS_CMYK; };
  const auto channels = [&] { return has_inks() ? 3 : state.num_components; };
  std::vector<JSAMPLE> inks;
  const bool sound = survives(session.escape, [&] {
    jpeg_create_decompress(&state);
    jpeg_mem_src(&state, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    jpeg_read_header(&state, TRUE);
    if (pixels.empty()) return;
    jpeg_start_decompress(&state);
    const std::size_t row_bytes = std::size_t{state.output_width} * channels();
    if (has_inks()) inks.resize(4 * std::size_t{state.output_width});
    if (row_bytes * state.output_height != pixels.size()) ERREXIT(&state, JERR_BUFFER_SIZE);
    while (state.output_scanline < state.output_height) {
      auto* row = reinterpret_cast<JSAMPROW>(&pixels[state.output_scanline * row_bytes]);
      JSAMPROW target = has_inks() ? inks.data() : row;
      jpeg_read_scanlines(&state, &target, 1);
      if (has_inks()) inks_to_rgb(target, state.output_width, state.saw_Adobe_marker != 0, row);
    }
  });
  if (!sound) refuse_input(file.path(), "is corrupt or of an unusual kind: {}", session.error.data());

  const bool has_density =
      (state.density_unit == 1 || state.density_unit == 2) && state.X_density > 0 && state.Y_density > 0;
  const auto spacing = [&](int density) { return has_density ? kUnitMm[state.density_unit] / density : 1; };
  return {{{state.image_width, spacing(state.X_density), 0, {1, 0}},
           {state.image_height, spacing(state.Y_density), 0, {0, 1}}},
          PixelType::uint8,
          channels(),
          true};
}

std::string encode_jpeg(const std::filesystem::path& file, const StatedHeader& header,
                        const std::byte* pixels) {
  const StatedAxis& x = header.axes[0];
  const StatedAxis& y = header.axes[1];
  JpegSession<jpeg_compress_struct> session;
  jpeg_compress_struct& state = session.state;
  unsigned long length = 0;
  const bool sound = survives(session.escape, [&] {
    jpeg_create_compress(&state);
    jpeg_mem_dest(&state, &session.output, &length);
    state.image_width = x.size;
    state.image_height = y.size;
    state.input_components = header.channels;
    state.in_color_space = header.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&state);
    jpeg_set_quality(&state, kQuality, TRUE);
    const Density density = density_for(x.spacing, y.spacing);
    state.density_unit = density.unit;
    state.X_density = density.x;
    state.Y_density = density.y;
    jpeg_start_compress(&state, TRUE);
    while (state.next_scanline < state.image_height) {
      auto* row = reinterpret_cast<JSAMPROW>(
          const_cast<std::byte*>(pixels + state.next_scanline * x.size * header.channels));
      jpeg_write_scanlines(&state, &row, 1);
    }
    jpeg_finish_compress(&state);
  });
  if (!sound) {
    // The buffer may have moved as it grew, and only this call tells where to.
    if (session.output != nullptr) state.dest->term_destination(&state);
    refuse_output(file, "{}", session.error.data());
  }
  return {session.output, session.output + length};
}

}  // namespace voxwarp::io
