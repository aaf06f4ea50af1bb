#include <tiffio.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <system_error>

#include "formats/tiff/tiff_module.h"

namespace voxwarp::io {
namespace {

constexpr double kInchMm = 25.4;

/// An open file whose messages stay off the terminal.
class TiffFile {
 public:
  TiffFile(const std::string& file, const char* mode) : writing_(mode[0] == 'w') {
    TIFFOpenOptions* options = TIFFOpenOptionsAlloc();
    if (options == nullptr) throw std::bad_alloc();
    TIFFOpenOptionsSetErrorHandlerExtR(options, keep_error, this);
    TIFFOpenOptionsSetWarningHandlerExtR(
        options, [](TIFF*, void*, const char*, const char*, va_list) { return 1; }, nullptr);
    tiff_ = TIFFOpenExt(file.c_str(), mode, options);
    TIFFOpenOptionsFree(options);
    require(tiff_ != nullptr);
  }
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;
  ~TiffFile() { TIFFClose(tiff_); }

  operator TIFF*() const { return tiff_; }  // NOLINT(google-explicit-constructor)

  /// Throws with libtiff's last message, or the system's if writing failed.
  void require(bool success) const {
    if (success) return;
    if (writing_)
      throw std::runtime_error(cause_ != 0 ? std::generic_category().message(cause_) : error_.data());
    std::string reason = error_.data();
    std::ranges::replace(reason, '\n', ' ');
    throw std::runtime_error("is corrupt or of an unusual kind: " + reason);
  }

  template <class Value>
  Value field(std::uint32_t tag, Value otherwise) const {
    TIFFGetField(tiff_, tag, &otherwise);
    return otherwise;
  }

 private:
  static int keep_error(TIFF* /*tiff*/, void* self, const char* /*place*/, const char* format,
                        va_list arguments) {
    TiffFile& file = *static_cast<TiffFile*>(self);
    file.cause_ = errno;
    std::vsnprintf(file.error_.data(), file.error_.size(), format, arguments);
    return 1;
  }

  bool writing_;
  TIFF* tiff_ = nullptr;
  std::array<char, 200> error_{"its pixels end too soon"};
  int cause_ = 0;
};

struct Page {
  std::size_t width;
  std::size_t height;
  int channels;
  PixelType type;
  bool colour;
  bool rendered;  ///< Its samples are not its values, and libtiff turns them into RGBA.

  std::size_t pixel_bytes() const { return channels * size_of(type); }
  std::size_t bytes() const { return width * height * pixel_bytes(); }
  bool operator==(const Page&) const = default;
};

PixelType sample_type(int format, int bits) {
  using enum PixelType;
  const bool sign = format == SAMPLEFORMAT_INT;
  if (format == SAMPLEFORMAT_IEEEFP) {
    if (bits == 32 || bits == 64) return bits == 32 ? float32 : float64;
  } else if (sign || format == SAMPLEFORMAT_UINT || format == SAMPLEFORMAT_VOID) {
    if (bits == 8) return sign ? int8 : uint8;
    if (bits == 16) return sign ? int16 : uint16;
    if (bits == 32) return sign ? int32 : uint32;
    if (bits == 64) return sign ? int64 : uint64;
  }
  throw std::runtime_error("has " + std::to_string(bits) +
                           "-bit samples of a kind that is not read; save it with 8, 16 or 32-bit ones");
}

Page current_page(const TiffFile& tiff) {
  const int bits = tiff.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE, 1);
  const int meaning = tiff.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  const bool grey = meaning == PHOTOMETRIC_MINISBLACK || meaning == PHOTOMETRIC_MINISWHITE;
  Page page{tiff.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH, 0),
            tiff.field<std::uint32_t>(TIFFTAG_IMAGELENGTH, 0),
            grey ? 1 : 3,
            PixelType::uint8,
            !grey,
            bits < 8 || !(grey || meaning == PHOTOMETRIC_RGB)};
  if (page.rendered) return page;
  page.channels = tiff.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1);
  page.type = sample_type(tiff.field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT), bits);
  std::uint16_t count = 0;
  const std::uint16_t* extras = nullptr;
  TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &count, &extras);
  page.colour |= count == 1 && extras[0] != EXTRASAMPLE_UNSPECIFIED;
  return page;
}

void render_page(const TiffFile& tiff, const Page& page, int orientation, std::byte* pixels) {
  const auto raster = std::make_unique_for_overwrite<std::uint32_t[]>(page.width * page.height);
  tiff.require(TIFFReadRGBAImageOriented(tiff, page.width, page.height, raster.get(), orientation, 1) != 0);
  for (std::size_t i = 0; i < page.width * page.height; ++i) {
    for (int c = 0; c < page.channels; ++c) *pixels++ = static_cast<std::byte>(raster[i] >> 8 * c);
  }
}

/// A strip is a tile as wide as the page. Either holds all channels, or one.
void read_blocks(const TiffFile& tiff, const Page& page, std::byte* pixels) {
  const bool tiled = TIFFIsTiled(tiff) != 0;
  const std::size_t width = tiled ? tiff.field<std::uint32_t>(TIFFTAG_TILEWIDTH, 0) : page.width;
  const std::size_t height =
      tiff.field<std::uint32_t>(tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, page.height);
  const bool apart = tiff.field<std::uint16_t>(TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE;
  const int planes = apart ? page.channels : 1;
  const std::size_t unit = page.pixel_bytes() / planes;
  const tmsize_t room = tiled ? TIFFTileSize(tiff) : TIFFStripSize(tiff);
  tiff.require(width > 0 && height > 0 && room > 0);
  const auto block = std::make_unique_for_overwrite<std::byte[]>(room);

  for (int plane = 0; plane < planes; ++plane) {
    for (std::size_t y = 0; y < page.height; y += height) {
      for (std::size_t x = 0; x < page.width; x += width) {
        const std::size_t rows = std::min(height, page.height - y);
        const std::size_t columns = std::min(width, page.width - x);
        const tmsize_t length =
            tiled ? TIFFReadTile(tiff, block.get(), x, y, 0, plane)
                  : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, y, plane), block.get(), room);
        tiff.require(length >= static_cast<tmsize_t>(rows * width * unit));
        const std::size_t run = planes == 1 ? columns : 1;
        for (std::size_t row = 0; row < rows; ++row) {
          std::byte* target = pixels + ((y + row) * page.width + x) * page.pixel_bytes() + plane * unit;
          for (std::size_t i = 0; i < columns; i += run) {
            std::memcpy(target + i * page.pixel_bytes(), &block[(row * width + i) * unit], run * unit);
          }
        }
      }
    }
  }
}

/// The first row is the top one, as in ITK.
void read_page(const TiffFile& tiff, const Page& page, std::byte* pixels) {
  const int orientation = tiff.field<std::uint16_t>(TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT);
  if (orientation != ORIENTATION_TOPLEFT && orientation != ORIENTATION_BOTLEFT) {
    throw std::runtime_error("is marked as turned or mirrored; save it with its rows from left to right");
  }
  page.rendered ? render_page(tiff, page, orientation, pixels) : read_blocks(tiff, page, pixels);
  const std::size_t row = page.width * page.pixel_bytes();
  for (std::size_t y = 0; orientation == ORIENTATION_BOTLEFT && y < page.height / 2; ++y) {
    std::swap_ranges(pixels + y * row, pixels + (y + 1) * row, pixels + (page.height - 1 - y) * row);
  }
}

TiffDescription describe(const TiffFile& tiff, const Page& page) {
  TiffDescription found{{{}, page.type, page.channels, page.colour}};
  found.text = tiff.field<const char*>(TIFFTAG_IMAGEDESCRIPTION, "");
  const double x = tiff.field<float>(TIFFTAG_XRESOLUTION, 0);
  const double y = tiff.field<float>(TIFFTAG_YRESOLUTION, 0);
  const int unit = tiff.field<std::uint16_t>(TIFFTAG_RESOLUTIONUNIT, RESUNIT_NONE);
  if (x > 0 && y > 0) found.resolution = {x, y};
  const bool metric = x > 0 && y > 0 && (unit == RESUNIT_INCH || unit == RESUNIT_CENTIMETER);
  const double unit_mm = unit == RESUNIT_INCH ? kInchMm : 10;
  found.header.axes = {{static_cast<std::int64_t>(page.width), metric ? unit_mm / x : 1, 0, {1, 0, 0}},
                       {static_cast<std::int64_t>(page.height), metric ? unit_mm / y : 1, 0, {0, 1, 0}}};
  return found;
}

TiffDescription decode(const std::string& file, std::span<std::byte> pixels) {
  const TiffFile tiff(file, "rm");  // Not mapped: a file that shrinks would raise a signal.
  const Page page = current_page(tiff);
  TiffDescription found = describe(tiff, page);
  std::size_t pages = 0;
  for (bool more = true; more;) {
    const bool aside =
        (tiff.field<std::uint32_t>(TIFFTAG_SUBFILETYPE, 0) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) != 0;
    if (pages == 0 || !aside) {
      if (current_page(tiff) != page) {
        throw std::runtime_error(
            "has pages of different sizes or types; save those to use as a file of their own");
      }
      if ((pages + 1) * page.bytes() <= pixels.size()) read_page(tiff, page, &pixels[pages * page.bytes()]);
      ++pages;
    }
    more = TIFFLastDirectory(tiff) == 0;
    tiff.require(!more || TIFFReadDirectory(tiff) != 0);
  }
  if (!pixels.empty() && pages * page.bytes() != pixels.size())
    throw std::runtime_error("changed while it was being read");
  if (pages > 1) found.header.axes.push_back({static_cast<std::int64_t>(pages), 1, 0, {0, 0, 1}});
  return found;
}

void set_tags(const TiffFile& tiff, const StatedHeader& header, const Page& page, bool compress) {
  const bool sign = with_pixel_type(page.type, [](auto zero) { return std::is_signed_v<decltype(zero)>; });
  const bool rgb = page.colour && page.channels > 2;
  const std::vector<std::uint16_t> extras(page.channels - (rgb ? 3 : 1),
                                          page.colour ? EXTRASAMPLE_UNASSALPHA : EXTRASAMPLE_UNSPECIFIED);
  TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, static_cast<std::uint32_t>(page.width));
  TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, static_cast<std::uint32_t>(page.height));
  TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, page.channels);
  TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, static_cast<int>(8 * size_of(page.type)));
  TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT,
               !is_integer(page.type) ? SAMPLEFORMAT_IEEEFP
               : sign                 ? SAMPLEFORMAT_INT
                                      : SAMPLEFORMAT_UINT);
  TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, rgb ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
  if (!extras.empty())
    TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, static_cast<int>(extras.size()), extras.data());
  TIFFSetField(tiff, TIFFTAG_COMPRESSION, compress ? COMPRESSION_PACKBITS : COMPRESSION_NONE);
  TIFFSetField(tiff, TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH);
  TIFFSetField(tiff, TIFFTAG_XRESOLUTION, kInchMm / header.axes[0].spacing);
  TIFFSetField(tiff, TIFFTAG_YRESOLUTION, kInchMm / header.axes[1].spacing);
}

void encode(const std::string& file, const StatedHeader& header, const std::byte* pixels, bool compress) {
  constexpr std::size_t kStripBytes = 1 << 20;
  constexpr std::size_t kMostClassicBytes = std::size_t{1} << 31;  // PackBits can make data longer.
  const Page page{static_cast<std::size_t>(header.axes[0].size),
                  static_cast<std::size_t>(header.axes[1].size),
                  header.channels,
                  header.pixel_type,
                  header.colour,
                  false};
  const int pages = header.axes.size() > 2 ? static_cast<int>(header.axes[2].size) : 1;
  const std::size_t row = page.width * page.pixel_bytes();
  const std::size_t rows = std::clamp<std::size_t>(kStripBytes / row, 1, page.height);
  const TiffFile tiff(file, pages * page.bytes() > kMostClassicBytes ? "w8" : "w");
  for (int z = 0; z < pages; ++z) {
    set_tags(tiff, header, page, compress);
    TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, static_cast<std::uint32_t>(rows));
    if (pages > 1) {
      TIFFSetField(tiff, TIFFTAG_SUBFILETYPE, FILETYPE_PAGE);
      TIFFSetField(tiff, TIFFTAG_PAGENUMBER, z, pages);
    }
    for (std::size_t y = 0; y < page.height; y += rows) {
      // libtiff changes the bytes only to swap them.
      auto* strip = const_cast<std::byte*>(pixels + z * page.bytes() + y * row);
      const auto length = static_cast<tmsize_t>(std::min(rows, page.height - y) * row);
      tiff.require(TIFFWriteEncodedStrip(tiff, y / rows, strip, length) == length);
    }
    tiff.require(TIFFWriteDirectory(tiff) != 0);
  }
}

}  // namespace

extern "C" const TiffModule* voxwarp_tiff() {
  static constexpr TiffModule kTable{decode, encode};
  return &kTable;
}

}  // namespace voxwarp::io
