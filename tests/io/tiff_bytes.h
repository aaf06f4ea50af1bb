// TIFF files of kinds that voxwarp does not write, made with libtiff.
#pragma once

#include <tiffio.h>

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace voxwarp::testing {

/// A page of bytes, in one strip or in tiles, that all have one value.
struct FlatPage {
  int value = 0;
  std::string description;
  int width = 2;
  int height = 2;
  bool tiled = false;
  std::function<void(TIFF*)> more_tags;
};

inline std::filesystem::path write_flat_pages(const std::filesystem::path& file,
                                              const std::vector<FlatPage>& pages) {
  constexpr int kTile = 16;
  TIFF* tiff = TIFFOpen(file.c_str(), "w");
  for (const FlatPage& page : pages) {
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, page.width);
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, page.height);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 8);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    if (!page.description.empty()) TIFFSetField(tiff, TIFFTAG_IMAGEDESCRIPTION, page.description.c_str());
    if (page.more_tags) page.more_tags(tiff);
    std::string bytes(page.tiled ? kTile * kTile : page.width * page.height, static_cast<char>(page.value));
    if (page.tiled) {
      TIFFSetField(tiff, TIFFTAG_TILEWIDTH, kTile);
      TIFFSetField(tiff, TIFFTAG_TILELENGTH, kTile);
      for (std::uint32_t tile = 0; tile < TIFFNumberOfTiles(tiff); ++tile)
        TIFFWriteEncodedTile(tiff, tile, bytes.data(), std::ssize(bytes));
    } else {
      TIFFWriteEncodedStrip(tiff, 0, bytes.data(), std::ssize(bytes));
    }
    TIFFWriteDirectory(tiff);
  }
  TIFFClose(tiff);
  return file;
}

}  // namespace voxwarp::testing
