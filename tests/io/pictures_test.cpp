// TIFF and PNG files of kinds that voxwarp does not write.
#include <png.h>
#include <tiffio.h>

#include <cstdio>

#include "fixture.h"
#include "itk_judge.h"

namespace voxwarp::testing {
namespace {

using ::testing::ElementsAre;

class Pictures : public ImageFiles {
 protected:
  /// `fill` sets further tags and writes the pixels of each page.
  std::filesystem::path write_tiff(int width, int height, int bits, int pages,
                                   const std::function<void(TIFF*)>& fill) const {
    TIFF* tiff = TIFFOpen((folder / "a.tif").c_str(), "wb");
    for (int page = 0; page < pages; ++page) {
      TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, width);
      TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, height);
      TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, bits);
      TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
      TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
      fill(tiff);
      TIFFWriteDirectory(tiff);
    }
    TIFFClose(tiff);
    return folder / "a.tif";
  }

  static void put_strip(TIFF* tiff, std::string bytes, int strip = 0) {
    TIFFWriteEncodedStrip(tiff, strip, bytes.data(), std::ssize(bytes));
  }

  /// One row of two pixels, with a palette of red and blue if the type calls for one.
  std::filesystem::path write_png(int bits, int type, const std::string& row) const {
    std::FILE* file = std::fopen((folder / "a.png").c_str(), "wb");
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
    png_infop info = png_create_info_struct(png);
    png_init_io(png, file);
    png_set_IHDR(png, info, 2, 1, bits, type, PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    const std::array<png_color, 2> palette{{{200, 0, 0}, {0, 0, 100}}};
    if (type == PNG_COLOR_TYPE_PALETTE) png_set_PLTE(png, info, palette.data(), palette.size());
    png_write_info(png, info);
    png_write_row(png, reinterpret_cast<png_const_bytep>(row.data()));
    png_write_end(png, nullptr);
    png_destroy_write_struct(&png, &info);
    std::fclose(file);
    return folder / "a.png";
  }
};

TEST_F(Pictures, PngOfEveryDepth) {
  EXPECT_THAT(voxels_of(write_png(1, PNG_COLOR_TYPE_GRAY, "\x40")), ElementsAre(0, 255));
  expect_agreement_with_itk(folder / "a.png");
  EXPECT_THAT(voxels_of(write_png(16, PNG_COLOR_TYPE_GRAY, "\1\2\3\4")), ElementsAre(258, 772));
  expect_agreement_with_itk(folder / "a.png");
  EXPECT_THAT(voxels_of(write_png(1, PNG_COLOR_TYPE_PALETTE, "\x40")), ElementsAre(42.5F, 7.21F));
  expect_agreement_with_itk(folder / "a.png");
}

TEST_F(Pictures, TiledTiffKeepsSixteenBits) {
  constexpr int kWidth = 21, kHeight = 18, kTile = 16;
  const auto file = write_tiff(kWidth, kHeight, 16, 1, [&](TIFF* tiff) {
    TIFFSetField(tiff, TIFFTAG_TILEWIDTH, kTile);
    TIFFSetField(tiff, TIFFTAG_TILELENGTH, kTile);
    TIFFSetField(tiff, TIFFTAG_COMPRESSION, COMPRESSION_LZW);
    for (int tile = 0; tile < 4; ++tile) {
      std::array<std::uint16_t, 256> values{};
      for (int i = 0; i < 256; ++i)
        values[i] = (tile / 2 * kTile + i / kTile) * 1000 + tile % 2 * kTile + i % kTile;
      TIFFWriteEncodedTile(tiff, tile, values.data(), sizeof values);
    }
  });
  const auto image = io::read_image(file).image;
  for (int y = 0; y < kHeight; ++y) {
    for (int x = 0; x < kWidth; ++x) ASSERT_EQ(image->at(x, y, 0), 1000 * y + x);
  }
}

TEST_F(Pictures, TiffOfOneBitInPlanesOrUpsideDown) {
  EXPECT_THAT(voxels_of(write_tiff(2, 1, 1, 1, [](TIFF* tiff) { put_strip(tiff, "\x40"); })),
              ElementsAre(0, 255));
  const auto planes = write_tiff(2, 1, 8, 1, [](TIFF* tiff) {
    TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, 3);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_RGB);
    TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_SEPARATE);
    for (int c = 0; c < 3; ++c)
      put_strip(tiff, std::string("\1\2\3\4\5\6").substr(2 * static_cast<std::size_t>(c), 2), c);
  });
  EXPECT_THAT(channel_values_of(planes), ElementsAre(1, 3, 5, 2, 4, 6));
  expect_agreement_with_itk(write_tiff(1, 3, 8, 1, [](TIFF* tiff) {
    TIFFSetField(tiff, TIFFTAG_ORIENTATION, ORIENTATION_BOTLEFT);
    put_strip(tiff, "\1\2\3");
  }));
}

TEST_F(Pictures, TiffHoldsAnyChannels) {
  for (const int channels : {2, 5}) {
    const auto file = write_noise({"a.tif", true}, {{3, {13, 7, 5}}, PixelType::float32, channels});
    EXPECT_FALSE(io::read_header(file).colour);
    EXPECT_EQ(channel_values_of(file), noise(455L * channels));
  }
}

TEST_F(Pictures, AMaskOfOneBitIsNotInverted) {
  const auto file = write_tiff(2, 1, 1, 1, [](TIFF* tiff) {
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISWHITE);
    put_strip(tiff, "\x40");
  });
  EXPECT_THAT(voxels_of(file), ElementsAre(0, 255));
}

TEST_F(Pictures, OnlyADeclaredAlphaIsAlpha) {
  for (const std::uint16_t extra : {EXTRASAMPLE_UNSPECIFIED, EXTRASAMPLE_UNASSALPHA}) {
    const auto file = write_tiff(1, 1, 8, 1, [&](TIFF* tiff) {
      TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, 4);
      TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_RGB);
      TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &extra);
      put_strip(tiff, std::string("\7\7\7\0", 4));
    });
    EXPECT_EQ(io::read_image(file, io::Frames4D::refused, kDeclared).image->voxels[0],
              extra == EXTRASAMPLE_UNSPECIFIED ? 7 : 0);
  }
}

}  // namespace
}  // namespace voxwarp::testing
