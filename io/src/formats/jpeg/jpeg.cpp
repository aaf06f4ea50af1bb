#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>  // jpeglib.h needs FILE.
#include <cstdlib>
#include <vector>

#include <jpeglib.h>

// The numbering of its codes depends on settings from jpeglib.h.
#include <jerror.h>

#include "formats/long_jump.h"
#include "reading/rearrange.h"
#include "writing/writers.h"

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

/// Segments are skipped by their length, because a thumbnail within one has an end marker of its own. Returns
/// any EXIF data.
std::string_view check_markers(const std::filesystem::path& file, std::string_view bytes) {
  constexpr std::size_t kFirstSegment = 0xc0, kFirstRestart = 0xd0, kEndOfImage = 0xd9, kFill = 0xff,
                        kExifSegment = 0xe1;
  constexpr std::string_view kExifMark("Exif\0\0", 6);
  std::string_view exif;
  if (!std::string_view("\xff\xd8").starts_with(bytes.substr(0, 2))) refuse_input(file, "is not a JPEG file");
  const auto byte = [&](std::size_t at) -> std::size_t {
    return at < bytes.size() ? static_cast<unsigned char>(bytes[at]) : 0;
  };
  for (std::size_t at = 0; at < bytes.size(); at = bytes.find('\xff', at + 1)) {
    const std::size_t marker = byte(at + 1);
    if (marker == kEndOfImage) return exif;
    if (marker >= kFirstSegment && marker != kFill && (marker < kFirstRestart || marker > kEndOfImage)) {
      const std::size_t length = byte(at + 2) << 8 | byte(at + 3);
      const std::string_view data = bytes.substr(std::min(at + 4, bytes.size()), length);
      if (marker == kExifSegment && exif.empty() && data.starts_with(kExifMark))
        exif = data.substr(kExifMark.size());
      at += 1 + length;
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

/// Fills `pixels`, or reads only the header if it is empty. Returns that, and the orientation.
std::pair<StatedHeader, int> decode_jpeg(const InputFile& file, std::span<std::byte> pixels) {
  const std::string bytes = file.text(0, file.size());
  const int orientation = exif_orientation(check_markers(file.path(), bytes));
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
  return {{{{state.image_width, spacing(state.X_density), 0, {1, 0}},
            {state.image_height, spacing(state.Y_density), 0, {0, 1}}},
           PixelType::uint8,
           channels(),
           true},
          orientation};
}

std::string encode_jpeg(const std::filesystem::path& file, const ImageHeader& header,
                        const std::byte* pixels) {
  const Grid& grid = header.grid;
  JpegSession<jpeg_compress_struct> session;
  jpeg_compress_struct& state = session.state;
  unsigned long length = 0;
  const bool sound = survives(session.escape, [&] {
    jpeg_create_compress(&state);
    jpeg_mem_dest(&state, &session.output, &length);
    state.image_width = grid.size[0];
    state.image_height = grid.size[1];
    state.input_components = header.channels;
    state.in_color_space = header.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&state);
    jpeg_set_quality(&state, kQuality, TRUE);
    const Density density = density_for(grid.spacing[0], grid.spacing[1]);
    state.density_unit = density.unit;
    state.X_density = density.x;
    state.Y_density = density.y;
    jpeg_start_compress(&state, TRUE);
    while (state.next_scanline < state.image_height) {
      auto* row = reinterpret_cast<JSAMPROW>(
          const_cast<std::byte*>(pixels + state.next_scanline * grid.size[0] * header.channels));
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

Inspection inspect_jpeg(const InputFile& file, const ReadOptions& options) {
  const auto [stated, orientation] = decode_jpeg(file, {});
  Inspection found{checked_header(file.path(), stated),
                   decoded_by(stated.pixel_type, [path = file.path()](std::span<std::byte> pixels) {
                     decode_jpeg(InputFile(path), pixels);
                   })};
  if (options.calibration == Calibration::declared) set_upright(found, orientation);
  return found;
}

std::unique_ptr<ImageWriter> open_jpeg(const std::filesystem::path& file, const ImageHeader& header,
                                       bool /*compress*/) {
  return gather_image(file, header, [=](PendingFile& pending, const std::byte* pixels) {
    pending.append(encode_jpeg(file, header, pixels));
  });
}

std::vector<std::string_view> jpeg_losses(const std::filesystem::path& file, const ImageHeader& header) {
  constexpr double kSameSpacing = 1e-3;
  std::vector<std::string_view> parts = lost_placement(file, header);
  const Vec3& spacing = header.grid.spacing;
  const Density density = density_for(spacing[0], spacing[1]);
  const auto error = [&](double dots, double wanted) {
    return std::abs(kUnitMm[density.unit] / dots / wanted - 1);
  };
  if (std::max(error(density.x, spacing[0]), error(density.y, spacing[1])) > kSameSpacing)
    parts.emplace_back("the exact spacing");
  return parts;
}

}  // namespace

Format jpeg_format() {
  return {.name = "JPEG",
          .extensions = {".jpg", ".jpeg"},
          .recognises = [](std::string_view start) { return start.starts_with("\xff\xd8\xff"); },
          .inspect = inspect_jpeg,
          .declares_more = true,
          .capacity = {.dimension = 2,
                       .axis_voxels = 65'500,
                       .any_channels = false,
                       .colour_channels = {3},
                       .types = {PixelType::uint8}},
          .open = open_jpeg,
          .losses = jpeg_losses};
}

}  // namespace voxwarp::io
