#include "formats/tiff/tiff_module.h"

#include <tiffio.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <memory>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "formats/tiff/jpeg2000_block.h"

namespace voxwarp::io {
namespace {

/// An open file whose messages stay off the terminal. libtiff would read a truncated stack as a shorter one,
/// so it reads through this, which notices when it passes the end.
class TiffFile {
 public:
  TiffFile(const std::string& file, const char* mode) : writing_(mode[0] == 'w') {
    TIFFOpenOptions* options = TIFFOpenOptionsAlloc();
    if (options == nullptr) throw std::bad_alloc();
    TIFFOpenOptionsSetErrorHandlerExtR(options, keep_error, this);
    TIFFOpenOptionsSetWarningHandlerExtR(
        options, [](TIFF*, void*, const char*, const char*, va_list) { return 1; }, nullptr);
    if (writing_) {
      tiff_.reset(TIFFOpenExt(file.c_str(), mode, options));
    } else if (bytes_.open(file, std::ios::in | std::ios::binary) != nullptr) {
      reached_ = size_ = bytes_.pubseekoff(0, std::ios::end);
      tiff_.reset(TIFFClientOpenExt(
          "", mode, this, read, [](thandle_t, void*, tmsize_t) { return tmsize_t{-1}; }, seek,
          [](thandle_t) { return 0; }, [](thandle_t self) { return static_cast<TiffFile*>(self)->size_; },
          nullptr, nullptr, options));
    }
    TIFFOpenOptionsFree(options);
    require(tiff_ != nullptr);
  }

  operator TIFF*() const { return tiff_.get(); }  // NOLINT(google-explicit-constructor)

  /// Throws with libtiff's last message, or the system's if writing failed.
  void require(bool success) const {
    if (truncated_) fail_as_truncated();
    if (success) return;
    if (writing_)
      throw std::runtime_error(cause_ != 0 ? std::generic_category().message(cause_) : error_.data());
    std::string reason = error_.data();
    std::ranges::replace(reason, '\n', ' ');
    throw std::runtime_error("is corrupt or of an unusual kind: " + reason);
  }

  void require_within(std::uint64_t offset, std::uint64_t length) const {
    if (offset > size_ || length > size_ - offset) fail_as_truncated();
  }

  template <class Value>
  Value field(std::uint32_t tag, Value otherwise) const {
    TIFFGetField(*this, tag, &otherwise);
    return otherwise;
  }

 private:
  [[noreturn]] void fail_as_truncated() const {
    throw std::runtime_error("is truncated: a page reaches past its " + std::to_string(size_) + " bytes");
  }

  static tmsize_t read(thandle_t self, void* target, tmsize_t count) noexcept {
    TiffFile& file = *static_cast<TiffFile*>(self);
    tmsize_t got = 0;
    try {
      // Seeking would empty the buffer.
      if (file.at_ < file.size_ &&
          (file.at_ == file.reached_ || file.bytes_.pubseekpos(static_cast<std::streamoff>(file.at_)) >= 0)) {
        got = file.bytes_.sgetn(static_cast<char*>(target), count);
        file.reached_ = file.at_ + got;
      }
    } catch (const std::exception&) {
      return -1;  // No exception may pass through libtiff.
    }
    file.at_ += got;
    file.truncated_ |= got < count;
    return got;
  }

  static toff_t seek(thandle_t self, toff_t offset, int whence) {
    TiffFile& file = *static_cast<TiffFile*>(self);
    return file.at_ = offset + (whence == SEEK_SET ? 0 : whence == SEEK_CUR ? file.at_ : file.size_);
  }

  static int keep_error(TIFF* /*tiff*/, void* self, const char* /*place*/, const char* format,
                        va_list arguments) {
    TiffFile& file = *static_cast<TiffFile*>(self);
    file.cause_ = errno;
    std::vsnprintf(file.error_.data(), file.error_.size(), format, arguments);
    return 1;
  }

  bool writing_;
  std::filebuf bytes_;
  toff_t size_ = 0;
  toff_t at_ = 0;       ///< Where libtiff reads next.
  toff_t reached_ = 0;  ///< Where `bytes_` stands.
  bool truncated_ = false;
  std::array<char, 200> error_{"its pixels end too soon"};
  int cause_ = 0;
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_{nullptr, TIFFClose};
};

std::optional<PixelType> sample_type(int format, int bits) {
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
  return std::nullopt;
}

/// Aperio's first kind of JPEG 2000 holds YCbCr.
constexpr std::uint16_t kAperioYcbcr = 33003;

bool is_jpeg2000(const TiffFile& tiff) {
  const int scheme = tiff.field<std::uint16_t>(TIFFTAG_COMPRESSION, 0);
  return (scheme >= kAperioYcbcr && scheme <= kAperioYcbcr + 2) || scheme == COMPRESSION_JP2000;
}

/// The current page, and how to decode it.
struct PageCoding {
  TiffShape shape;
  int meaning;
  bool apart;     ///< Each channel has blocks of its own.
  bool rendered;  ///< Its samples are not its values, and libtiff turns them into RGBA.
};

PageCoding coding_of(const TiffFile& tiff, bool indices) {
  const int bits = tiff.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE, 1);
  const int meaning = tiff.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  const bool apart = tiff.field<std::uint16_t>(TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE;
  const bool grey = meaning == PHOTOMETRIC_MINISBLACK || meaning == PHOTOMETRIC_MINISWHITE ||
                    (meaning == PHOTOMETRIC_PALETTE && indices && bits >= 8);
  // libjpeg converts to RGB block by block, which spares a slide a second copy.
  const bool rgb =
      meaning == PHOTOMETRIC_RGB || (meaning == PHOTOMETRIC_YCBCR && !apart &&
                                     tiff.field<std::uint16_t>(TIFFTAG_COMPRESSION, 0) == COMPRESSION_JPEG &&
                                     TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB) != 0);
  PageCoding page{{tiff.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH, 0),
                   tiff.field<std::uint32_t>(TIFFTAG_IMAGELENGTH, 0), grey ? 1 : 3, PixelType::uint8, !grey},
                  meaning,
                  apart,
                  bits < 8 || !(grey || rgb)};
  if (page.rendered) return page;
  TiffShape& shape = page.shape;
  shape.channels = tiff.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1);
  const auto type = sample_type(tiff.field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT), bits);
  shape.type = type.value_or(PixelType::uint8);
  shape.unread_bits = type ? 0 : bits;
  std::uint16_t count = 0;
  const std::uint16_t* extras = nullptr;
  TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &count, &extras);
  const bool alpha = count == 1 && extras[0] != EXTRASAMPLE_UNSPECIFIED;
  shape.colour = shape.channels == (grey ? 1 : 3) + (alpha ? 1 : 0) && shape.channels > 1;
  return page;
}

TiffPage list_page(const TiffFile& tiff, bool indices) {
  const PageCoding coding = coding_of(tiff, indices);
  TiffPage page{
      TIFFCurrentDirOffset(tiff), coding.shape,
      (tiff.field<std::uint32_t>(TIFFTAG_SUBFILETYPE, 0) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) != 0,
      TIFFIsTiled(tiff) != 0};
  bool plain = !page.tiled && !coding.rendered && !(coding.apart && coding.shape.channels > 1) &&
               tiff.field<std::uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE) == COMPRESSION_NONE;
  std::uint64_t end = TIFFGetStrileOffset(tiff, 0);
  for (std::uint32_t i = 0, count = page.tiled ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
       i < count; ++i) {
    const std::uint64_t offset = TIFFGetStrileOffset(tiff, i), length = TIFFGetStrileByteCount(tiff, i);
    tiff.require_within(offset, length);
    plain &= offset == std::exchange(end, offset + length);
  }
  if (plain) page.plain_offset = TIFFGetStrileOffset(tiff, 0);
  std::uint16_t count = 0;
  const std::uint64_t* offsets = nullptr;
  TIFFGetField(tiff, TIFFTAG_SUBIFD, &count, &offsets);
  for (const std::uint64_t offset : std::span(offsets, count)) {
    if (offset != 0) page.subpages.push_back({offset});
  }
  return page;
}

TiffListing list(const std::string& file, bool indices) {
  const TiffFile tiff(file, "rm");
  TiffListing found{.description = tiff.field<const char*>(TIFFTAG_IMAGEDESCRIPTION, ""),
                    .orientation = tiff.field<std::uint16_t>(TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT),
                    .swapped = TIFFIsByteSwapped(tiff) != 0};
  const double x = tiff.field<float>(TIFFTAG_XRESOLUTION, 0), y = tiff.field<float>(TIFFTAG_YRESOLUTION, 0);
  if (x > 0 && y > 0) {
    found.resolution = {x, y};
    found.unit = static_cast<TiffUnit>(tiff.field<std::uint16_t>(TIFFTAG_RESOLUTIONUNIT, RESUNIT_NONE));
  }
  for (bool more = true; more;) {
    found.pages.push_back(list_page(tiff, indices));
    more = TIFFLastDirectory(tiff) == 0;
    tiff.require(!more || TIFFReadDirectory(tiff) != 0);
  }
  for (TiffPage& page : found.pages) {
    for (TiffPage& subpage : page.subpages) {
      tiff.require(TIFFSetSubDirectory(tiff, subpage.offset) != 0);
      subpage = list_page(tiff, indices);
    }
  }
  return found;
}

/// The rows stay in the file's order, and stored bits keep their sense: programs mark a mask's 1 as black.
void render_page(const TiffFile& tiff, const PageCoding& page, std::byte* pixels) {
  const TiffShape& shape = page.shape;
  const auto raster = std::make_unique_for_overwrite<std::uint32_t[]>(shape.width * shape.height);
  const int orientation = tiff.field<std::uint16_t>(TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT);
  tiff.require(TIFFReadRGBAImageOriented(tiff, shape.width, shape.height, raster.get(), orientation, 1) != 0);
  const std::uint32_t flip = page.meaning == PHOTOMETRIC_MINISWHITE ? ~0U : 0;
  for (std::int64_t i = 0; i < shape.width * shape.height; ++i) {
    for (int c = 0; c < shape.channels; ++c) *pixels++ = static_cast<std::byte>((raster[i] ^ flip) >> 8 * c);
  }
}

/// Returns the block's length.
tmsize_t read_jpeg2000(const TiffFile& tiff, std::uint32_t number, const TiffShape& shape, std::byte* block) {
  tiff.require_within(TIFFGetStrileOffset(tiff, number), TIFFGetStrileByteCount(tiff, number));
  std::vector<std::byte> packed(TIFFGetStrileByteCount(tiff, number));
  const auto read_raw = TIFFIsTiled(tiff) != 0 ? TIFFReadRawTile : TIFFReadRawStrip;
  tiff.require(read_raw(tiff, number, packed.data(), std::ssize(packed)) > 0);
  if (!decode_jpeg2000_block(packed, shape, tiff.field<std::uint16_t>(TIFFTAG_COMPRESSION, 0) == kAperioYcbcr,
                             block))
    throw std::runtime_error("is corrupt: its JPEG 2000 data cannot be decoded");
  return shape.bytes();
}

/// A strip is a tile as wide as the page. Either holds all channels, or one.
void read_blocks(const TiffFile& tiff, const PageCoding& page, const TiffBand& part) {
  const TiffShape& shape = page.shape;
  const bool tiled = TIFFIsTiled(tiff) != 0;
  const std::int64_t width = tiled ? tiff.field<std::uint32_t>(TIFFTAG_TILEWIDTH, 0) : shape.width;
  const std::int64_t height =
      tiff.field<std::uint32_t>(tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, shape.height);
  const int planes = page.apart ? shape.channels : 1;
  const std::int64_t unit = shape.pixel_bytes() / planes;
  const tmsize_t room = tiled ? TIFFTileSize(tiff) : TIFFStripSize(tiff);
  tiff.require(width > 0 && height > 0 && room > 0);
  const bool direct = !tiled && planes == 1;
  const auto block = std::make_unique_for_overwrite<std::byte[]>(direct ? 0 : room);
  const auto first_row = [&](std::int64_t band) {
    return (shape.height + height - 1) / height * band / part.bands * height;
  };

  for (int plane = 0; plane < planes; ++plane) {
    for (std::int64_t y = first_row(part.band); y < first_row(part.band + 1); y += height) {
      for (std::int64_t x = 0; x < shape.width; x += width) {
        const std::int64_t rows = std::min(height, shape.height - y),
                           columns = std::min(width, shape.width - x);
        std::byte* corner = part.pixels + (y * shape.width + x) * shape.pixel_bytes() + plane * unit;
        const std::uint32_t number =
            tiled ? TIFFComputeTile(tiff, x, y, 0, plane) : TIFFComputeStrip(tiff, y, plane);
        tmsize_t length = room;
        if (tiled && TIFFGetStrileByteCount(tiff, number) == 0) {
          std::memset(block.get(), 0, room);  // Scanners leave out the tiles that they did not visit.
        } else if (is_jpeg2000(tiff)) {
          const TiffShape own{width, tiled ? height : rows, shape.channels / planes, shape.type};
          tiff.require(own.bytes() <= room);
          length = read_jpeg2000(tiff, number, own, direct ? corner : block.get());
        } else if (tiled) {
          length = TIFFReadEncodedTile(tiff, number, block.get(), room);
        } else {
          length = TIFFReadEncodedStrip(tiff, number, direct ? corner : block.get(),
                                        direct ? rows * width * unit : room);
        }
        tiff.require(length >= rows * width * unit);
        const std::int64_t run = planes == 1 ? columns : 1;
        for (std::int64_t row = 0; !direct && row < rows; ++row) {
          for (std::int64_t i = 0; i < columns; i += run)
            std::memcpy(corner + (row * shape.width + i) * shape.pixel_bytes(),
                        &block[(row * width + i) * unit], run * unit);
        }
      }
    }
  }
}

void read(const std::string& file, bool indices, const TiffShape& shape, std::span<const TiffBand> bands) {
  const TiffFile tiff(file, "rmh");
  for (const TiffBand& band : bands) {
    if (TIFFCurrentDirOffset(tiff) != band.page) tiff.require(TIFFSetSubDirectory(tiff, band.page) != 0);
    const PageCoding page = coding_of(tiff, indices);
    if (page.shape != shape) throw std::runtime_error("has pages of different sizes or types in one image");
    if (!page.rendered) {
      read_blocks(tiff, page, band);
    } else if (band.band == 0) {
      render_page(tiff, page, band.pixels);
    }
  }
}

void set_tags(const TiffFile& tiff, const TiffOutput& output) {
  const TiffShape& shape = output.shape;
  const bool sign = with_pixel_type(shape.type, [](auto zero) { return std::is_signed_v<decltype(zero)>; });
  const bool rgb = shape.colour && shape.channels > 2;
  const std::vector<std::uint16_t> extras(shape.channels - (rgb ? 3 : 1),
                                          shape.colour ? EXTRASAMPLE_UNASSALPHA : EXTRASAMPLE_UNSPECIFIED);
  TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, static_cast<std::uint32_t>(shape.width));
  TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, static_cast<std::uint32_t>(shape.height));
  TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, shape.channels);
  TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, static_cast<int>(8 * size_of(shape.type)));
  TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT,
               !is_integer(shape.type) ? SAMPLEFORMAT_IEEEFP
               : sign                  ? SAMPLEFORMAT_INT
                                       : SAMPLEFORMAT_UINT);
  TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, rgb ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
  if (!extras.empty())
    TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, static_cast<int>(extras.size()), extras.data());
  TIFFSetField(tiff, TIFFTAG_COMPRESSION, output.compress ? COMPRESSION_PACKBITS : COMPRESSION_NONE);
  TIFFSetField(tiff, TIFFTAG_RESOLUTIONUNIT, static_cast<int>(output.unit));
  TIFFSetField(tiff, TIFFTAG_XRESOLUTION, output.resolution[0]);
  TIFFSetField(tiff, TIFFTAG_YRESOLUTION, output.resolution[1]);
}

void write(const std::string& file, const TiffOutput& output, const std::byte* pixels) {
  constexpr std::int64_t kStripBytes = 1 << 20;
  constexpr std::int64_t kMostClassicBytes = std::int64_t{1} << 31;  // PackBits can make data longer.
  const TiffShape& shape = output.shape;
  const std::int64_t apart = output.pages_in_plane, pages = output.planes * apart, unit = shape.pixel_bytes();
  const std::int64_t row = shape.width * unit;
  const std::int64_t rows = std::clamp<std::int64_t>(kStripBytes / row, 1, shape.height);
  const TiffFile tiff(file, output.big || pages * shape.bytes() > kMostClassicBytes ? "w8" : "w");
  std::vector<std::byte> picked(apart > 1 ? rows * row : 0);
  for (std::int64_t page = 0; page < pages; ++page) {
    set_tags(tiff, output);
    TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, static_cast<std::uint32_t>(rows));
    if (page == 0 && !output.description.empty())
      TIFFSetField(tiff, TIFFTAG_IMAGEDESCRIPTION, output.description.c_str());
    if (pages > 1 && pages <= 0xffff) {
      TIFFSetField(tiff, TIFFTAG_SUBFILETYPE, FILETYPE_PAGE);
      TIFFSetField(tiff, TIFFTAG_PAGENUMBER, static_cast<int>(page), static_cast<int>(pages));
    }
    for (std::int64_t y = 0; y < shape.height; y += rows) {
      // libtiff changes the bytes only to swap them.
      auto* strip = const_cast<std::byte*>(pixels + (page / apart * shape.bytes() + y * row) * apart +
                                           page % apart * unit);
      const tmsize_t length = std::min(rows, shape.height - y) * row;
      for (std::int64_t at = 0; apart > 1 && at < length; at += unit)
        std::memcpy(&picked[at], strip + at * apart, unit);
      tiff.require(TIFFWriteEncodedStrip(tiff, y / rows, apart > 1 ? picked.data() : strip, length) ==
                   length);
    }
    tiff.require(TIFFWriteDirectory(tiff) != 0);
  }
}

}  // namespace

extern "C" const TiffModule* voxwarp_tiff() {
  static constexpr TiffModule kTable{list, read, write};
  return &kTable;
}

}  // namespace voxwarp::io
