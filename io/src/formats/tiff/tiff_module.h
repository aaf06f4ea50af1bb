// What the module around libtiff offers. Its failures are std::runtime_error, whose text goes after a file's
// name. ITK's class would reduce tiled files to 8 bits, and misread those of two channels.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/pixel.h"

namespace voxwarp::io {

/// The pixels of a page, once decoded.
struct TiffShape {
  std::int64_t width = 0;
  std::int64_t height = 0;
  int channels = 1;
  PixelType type = PixelType::uint8;
  bool colour = false;
  int unread_bits = 0;  ///< The size of its samples, if they are of a kind that is not read.

  std::int64_t pixel_bytes() const { return channels * static_cast<std::int64_t>(size_of(type)); }
  std::int64_t bytes() const { return width * height * pixel_bytes(); }
  bool operator==(const TiffShape&) const = default;
};

struct TiffPage {
  std::uint64_t offset = 0;  ///< Of its tags.
  TiffShape shape;
  bool reduced = false;  ///< It is marked as a smaller copy, or as a mask.
  bool tiled = false;
  std::optional<std::int64_t> plain_offset;  ///< Of its pixels, if they lie in the file as they are read.
  std::vector<TiffPage> subpages;
};

enum class TiffUnit { none = 1, inch, centimetre };

/// All but the pages comes from the first page.
struct TiffListing {
  std::vector<TiffPage> pages;
  std::string description;
  std::optional<std::array<double, 2>> resolution;  ///< Pixels in a unit.
  TiffUnit unit = TiffUnit::none;
  int orientation = 1;
  bool swapped = false;
};

/// One of `bands` parts of a page, which together fill `pixels`.
struct TiffBand {
  std::uint64_t page;
  std::byte* pixels;
  std::int64_t band;
  std::int64_t bands;
};

struct TiffOutput {
  TiffShape shape;
  std::int64_t planes = 1;
  int pages_in_plane = 1;  ///< More than 1 if each channel gets a page.
  std::string description;
  std::array<double, 2> resolution{1, 1};
  TiffUnit unit = TiffUnit::inch;
  bool compress = false;
  bool big = false;
};

/// With `indices`, a page with a palette has one channel. ImageJ saves grey values with a colour map that
/// way.
struct TiffModule {
  TiffListing (*list)(const std::string& file, bool indices);
  void (*read)(const std::string& file, bool indices, const TiffShape& shape,
               std::span<const TiffBand> bands);
  /// `pixels` has its channels side by side.
  void (*write)(const std::string& file, const TiffOutput& output, const std::byte* pixels);
};

}  // namespace voxwarp::io
