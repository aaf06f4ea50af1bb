// Calibration, hyperstacks, pyramids, folders of planes and the choice of a channel.
#include <fmt/core.h>

#include <cmath>
#include <random>

#include "bytes.h"
#include "core/error.h"
#include "fixture.h"
#include "itk_judge.h"
#include "tiff_bytes.h"

namespace voxwarp::testing {
namespace {

using enum PixelType;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;
using ::testing::UnorderedElementsAre;

class Microscopy : public ImageFiles {
 protected:
  /// Each page holds its own number.
  std::filesystem::path numbered_pages(const std::string& name, int count, const std::string& description,
                                       int unit = RESUNIT_NONE, double resolution = 2) const {
    std::vector<FlatPage> pages;
    for (int page = 0; page < count; ++page) pages.push_back({page});
    pages[0].description = description;
    pages[0].more_tags = [=](TIFF* tiff) {
      TIFFSetField(tiff, TIFFTAG_RESOLUTIONUNIT, unit);
      TIFFSetField(tiff, TIFFTAG_XRESOLUTION, resolution);
      TIFFSetField(tiff, TIFFTAG_YRESOLUTION, resolution);
    };
    return write_flat_pages(folder / name, pages);
  }

  static std::string ome(const std::string& attributes, const std::string& inside = "") {
    return fmt::format("<?xml version='1.0'?><OME UUID='own'><Image><Pixels\n{}>{}</Pixels></Image></OME>",
                       attributes, inside);
  }

  /// The first voxel of each plane, channel by channel.
  static std::vector<float> corners_of(const std::filesystem::path& file,
                                       const io::ReadOptions& options = {}) {
    std::vector<float> corners;
    for (const auto& channel : io::read_channels(file, io::Frames4D::piled, options).channels) {
      for (std::int64_t z = 0; z < channel->grid.size[2]; ++z) corners.push_back(channel->at(0, 0, z));
    }
    return corners;
  }

  static io::ImageHeader header_of(const std::filesystem::path& file, const io::ReadOptions& options = {}) {
    return io::read_header(file, io::Frames4D::piled, options);
  }
};

TEST_F(Microscopy, CalibrationIsInMillimetres) {
  for (const std::string& description :
       {std::string("ImageJ=1.54\nimages=4\nslices=4\nunit=micron\nspacing=3\n"),
        std::string("ImageJ=1.54\nunit=\\u00B5m\nzunit=nm\nspacing=3000\n"),
        ome("SizeZ='4' PhysicalSizeX='0.5' PhysicalSizeY = \"500\" PhysicalSizeYUnit='nm' PhysicalSizeZ='3' "
            "PhysicalSizeZUnit='&#181;m'")}) {
    SCOPED_TRACE(description);
    const auto file = numbered_pages("a.tif", 4, description);
    const io::LoadedImage loaded = io::read_image(file, io::Frames4D::refused, kDeclared);
    expect_same_grid(loaded.image->grid, {3, {2, 2, 4}, {5e-4, 5e-4, 3e-3}}, 1e-12);
    EXPECT_THAT(loaded.warnings, IsEmpty());
    EXPECT_EQ(header_of(file, kDeclared).space.unit_mm, 1e-3);
    expect_same_grid(header_of(file, kAsItk).grid, {3, {2, 2, 4}}, 0);
    EXPECT_THAT(io::read_image(file, io::Frames4D::refused, kAsItk).warnings,
                ElementsAre(HasSubstr("passed over, as in ITK")));
  }
  EXPECT_EQ(header_of(numbered_pages("a.tif", 1, "", RESUNIT_INCH, 72), kDeclared).space.unit_mm,
            std::nullopt);
}

TEST_F(Microscopy, ItksReadingTakesASliceSpacingOnlyInTheUnitOfThePlane) {
  const auto file =
      numbered_pages("a.tif", 4, ome("SizeZ='4' PhysicalSizeX='0.5' PhysicalSizeY='0.5' PhysicalSizeZ='3'"),
                     RESUNIT_CENTIMETER, 2e4);
  expect_same_grid(header_of(file, kAsItk).grid, {3, {2, 2, 4}, {5e-4, 5e-4, 3e-3}}, 1e-6);
  expect_same_grid(header_of(file, {.calibration = io::Calibration::itk}).grid,
                   {3, {2, 2, 4}, {5e-4, 5e-4, 1}}, 1e-6);
  EXPECT_THAT(io::read_image(numbered_pages("a.tif", 4, "", RESUNIT_INCH, 254)).warnings,
              ElementsAre(HasSubstr("taken as 0.1 x 0.1 x 1")));
}

TEST_F(Microscopy, ASpacingFromTheUserReplacesTheHeaders) {
  const auto file = numbered_pages("a.tif", 4, "");
  const io::LoadedImage loaded = io::read_image(file, io::Frames4D::refused, {.spacing = {0.1, 0.2, 3}});
  expect_same_grid(loaded.image->grid, {3, {2, 2, 4}, {0.1, 0.2, 3}}, 0);
  EXPECT_THAT(loaded.warnings, IsEmpty());
  EXPECT_EQ(header_of(file, {.spacing = {2}}).grid.spacing, Vec3(2, 2, 2));
  EXPECT_THAT(
      [&] {
        header_of(file, {.spacing = {1, 2}});
      },
      ThrowsMessage<InputError>(HasSubstr("has 3 axes")));
  EXPECT_THAT([&] { header_of(file, {.spacing = {0}}); }, ThrowsMessage<InputError>(HasSubstr("above 0")));
}

TEST_F(Microscopy, PagesGoToTheirChannelSliceAndTime) {
  const auto imagej = numbered_pages(
      "a.tif", 12, "ImageJ=1.54\nimages=12\nchannels=2\nslices=3\nframes=2\nfinterval=250\ntunit=ms\n");
  EXPECT_THAT(corners_of(imagej, kDeclared), ElementsAre(0, 2, 4, 6, 8, 10, 1, 3, 5, 7, 9, 11));
  EXPECT_EQ(header_of(imagej, kDeclared).time.value().spacing, 0.25);
  const auto by_ome =
      numbered_pages("b.tif", 12, ome("DimensionOrder='XYTZC' SizeC='2' SizeZ='3' SizeT='2'", "<TiffData/>"));
  EXPECT_THAT(corners_of(by_ome, kDeclared), ElementsAre(0, 2, 4, 1, 3, 5, 6, 8, 10, 7, 9, 11));
  const auto shaped = numbered_pages("c.tif", 6, R"({"axes": "ZCYX", "shape": [3, 2, 2, 2]})");
  EXPECT_THAT(corners_of(shaped, kDeclared), ElementsAre(0, 2, 4, 1, 3, 5));
}

TEST_F(Microscopy, OnePlaneOfChannelsOrTimesIs2D) {
  const auto channels = numbered_pages("a.tif", 3, "ImageJ=1.54\nimages=3\nchannels=3\n");
  const io::ImageHeader header = header_of(channels, kDeclared);
  EXPECT_EQ(std::tuple(header.grid.dimension, header.channels, header.colour), std::tuple(2, 3, false));
  EXPECT_EQ(header_of(channels, kAsItk).grid.size[2], 3);
  EXPECT_THAT(corners_of(channels, kAsItk), ElementsAre(0, 1, 2));
  const auto times = numbered_pages("b.tif", 6, "ImageJ=1.54\nimages=6\nchannels=2\nframes=3\n");
  EXPECT_TRUE(header_of(times, kDeclared).space.planes_are_times);
  EXPECT_THAT(corners_of(times, kDeclared), ElementsAre(0, 2, 4, 1, 3, 5));
}

TEST_F(Microscopy, AStackMayHaveOneHeader) {
  const auto file =
      write_flat_pages(folder / "a.tif", {{7, "ImageJ=1.54\nimages=4\nchannels=2\nslices=2\n"}});
  // libtiff puts the first strip at byte 8, with its tags behind it. The planes go after those instead.
  std::string bytes = contents_of(file);
  const std::string strip_at_8("\x11\1\4\0\1\0\0\0\x08\0\0\0", 12);
  bytes = patched(bytes, bytes.find(strip_at_8) + 8, static_cast<std::uint32_t>(bytes.size()));
  EXPECT_THAT(corners_of(folder.write("b.tif", bytes + "\1\1\1\1\2\2\2\2\3\3\3\3\4\4\4\4"), kDeclared),
              ElementsAre(1, 3, 2, 4));
  expect_refusal(folder.write("c.tif", bytes + "\1\1\1\1\2\2\2\2"), "truncated");
  expect_refusal(numbered_pages("d.tif", 4, "ImageJ=1.54\nimages=9\n"), "describes 9 planes");
}

TEST_F(Microscopy, OmeSpreadsAnImageOverFiles) {
  const std::string blocks =
      "<TiffData FirstZ='0' IFD='1' PlaneCount='1'><UUID FileName='old name.tif'>own</UUID></TiffData>"
      "<TiffData FirstZ='1' IFD='1' PlaneCount='2'><UUID FileName='b.tif'>other</UUID></TiffData>";
  const auto file = numbered_pages("a.tif", 2, ome("SizeZ='3'", blocks));
  expect_refusal(file, "b.tif is missing");
  write_flat_pages(folder / "b.tif", {{5}, {6}, {7}});
  EXPECT_THAT(corners_of(file), ElementsAre(1, 6, 7));
  EXPECT_THAT(io::files_of(file), UnorderedElementsAre(file, folder / "b.tif"));
}

TEST_F(Microscopy, PositionsAreNeverMerged) {
  const auto image = [](int page, const std::string& name) {
    return fmt::format(
        "<Image Name='{}'><Pixels SizeZ='2'><TiffData IFD='{}' PlaneCount='2'/></Pixels></Image>", name,
        page);
  };
  expect_refusal(numbered_pages("a.tif", 4, "<OME>" + image(0, "A1") + image(2, "A2") + "</OME>"),
                 "2 positions or series");
  EXPECT_THAT(corners_of(numbered_pages("a.tif", 4, "<OME>" + image(0, "label") + image(2, "A2") + "</OME>")),
              ElementsAre(2, 3));
  EXPECT_THAT([&] { header_of(numbered_pages("a.tif", 4, R"({"shape": [2, 2, 2]})"), kDeclared); },
              ThrowsMessage<InputError>(HasSubstr("several positions or series")));
  expect_refusal(numbered_pages("a.tif", 1, "<OME><Image></OME>"), "OME-XML");
}

TEST_F(Microscopy, ALevelCoversWhatTheFinestDoes) {
  const auto slide = write_flat_pages(
      folder / "a.svs", {{0, "Aperio Image Library\r\n|AppMag = 20|MPP = 0,5|Left = 1", 64, 32, true},
                         {9, "thumbnail", 8, 4},
                         {1, "", 16, 8, true},
                         {9, "label", 5, 5}});
  const auto reduced = [](TIFF* tiff) { TIFFSetField(tiff, TIFFTAG_SUBFILETYPE, FILETYPE_REDUCEDIMAGE); };
  const auto with_subpage = [](TIFF* tiff) {
    const toff_t filled_in_later = 0;
    TIFFSetField(tiff, TIFFTAG_SUBIFD, 1, &filled_in_later);
  };
  const auto nested = write_flat_pages(
      folder / "a.ome.tif", {{0, ome("PhysicalSizeX='0.5' PhysicalSizeY='0.5'"), 64, 32, true, with_subpage},
                             {1, "", 16, 8, true, reduced}});
  for (const auto& file : {slide, nested}) {
    io::ReadOptions options = kDeclared;
    EXPECT_EQ(header_of(file, options).levels, 2);
    expect_same_grid(header_of(file, options).grid, {2, {64, 32, 1}, {5e-4, 5e-4, 1}}, 1e-12);
    options.level = 1;
    expect_same_grid(header_of(file, options).grid, {2, {16, 8, 1}, {2e-3, 2e-3, 1}, {{7.5e-4, 7.5e-4, 0}}},
                     1e-12);
    EXPECT_THAT(corners_of(file, options), ElementsAre(1));
    options.level = 2;
    EXPECT_THAT([&] { header_of(file, options); }, ThrowsMessage<InputError>(HasSubstr("levels 0 to 1")));
  }
}

TEST_F(Microscopy, SlidesMayHaveJpeg2000Tiles) {
  constexpr int kTile = 32;
  // Its two tiles are alike, and the second is cut off.
  const auto slide = [&](int scheme, const std::vector<float>& values, std::size_t missing = 0) {
    write_bytes_with_itk(folder / "tile.j2k",
                         {{kTile, kTile, 1}, {1, 1, 1}, {}, {1, 0, 0, 0, 1, 0, 0, 0, 1}, 1, values});
    std::string packed = contents_of(folder / "tile.j2k");
    TIFF* tiff = TIFFOpen((folder / "a.svs").c_str(), "w");
    for (const auto& [tag, value] : {std::pair(TIFFTAG_IMAGEWIDTH, kTile + 5),
                                     {TIFFTAG_IMAGELENGTH, kTile},
                                     {TIFFTAG_TILEWIDTH, kTile},
                                     {TIFFTAG_TILELENGTH, kTile},
                                     {TIFFTAG_BITSPERSAMPLE, 8},
                                     {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK},
                                     {TIFFTAG_COMPRESSION, scheme}}) {
      TIFFSetField(tiff, tag, value);
    }
    for (const int tile : {0, 1})
      TIFFWriteRawTile(tiff, tile, packed.data(), static_cast<tmsize_t>(packed.size() - missing));
    TIFFClose(tiff);
    return folder / "a.svs";
  };
  const std::vector<float> values = noise(std::int64_t{kTile} * kTile);
  const auto image = io::read_image(slide(33005, values)).image;
  for (int y = 0; y < kTile; ++y) {
    for (int x = 0; x < kTile + 5; ++x) ASSERT_EQ(image->at(x, y, 0), values[y * kTile + x % kTile]);
  }
  expect_refusal(slide(33005, values, 300), "JPEG 2000");
}

TEST_F(Microscopy, ALevelThatCannotFitIsPassedOver) {
  const auto file = write_flat_pages(folder / "a.tif", {{0, "", 16, 16, true}, {1, "", 8, 8, true}});
  // The finest level becomes one tile of 49,152 pixels a side, which is more than a plane may have.
  std::string bytes = contents_of(file);
  for (const char* tag : {"\0\1", "\1\1", "\x42\1", "\x43\1"})
    bytes = patched(bytes, bytes.find(std::string(tag, 2) + std::string("\3\0\1\0\0\0\x10", 7)) + 8,
                    std::uint16_t{49'152});
  const io::LoadedImage loaded =
      io::read_image(folder.write("b.tif", bytes), io::Frames4D::refused, kDeclared);
  EXPECT_EQ(loaded.image->grid.spacing[0], 49'152 / 8);
  EXPECT_THAT(loaded.warnings, ElementsAre(HasSubstr("level 1 of its pyramid")));
}

TEST_F(Microscopy, CalibrationChannelsAndTimesAreWrittenBack) {
  for (const std::string name : {"a.tif", "a.ome.tif", "a.btf"}) {
    for (const double unit_mm : {1e-3, 1.0}) {
      SCOPED_TRACE(name);
      io::ImageHeader header{
          {3, {5, 3, 4}, {0.325e-3, 0.4e-3, 2e-3}}, uint16, 3, false, TimeAxis{2, 0, 1.5}, {unit_mm}};
      header.values.channel_names = {"DAPI", "<GFP> & co", "Cy5"};
      const std::vector<float> values = noise(header.voxel_count() * 3);
      const auto file = write_values({name}, header, values);
      EXPECT_EQ(io::lost_geometry(file, header), std::nullopt);
      const io::ImageHeader read = header_of(file, kDeclared);
      expect_same_grid(read.grid, header.grid, 1e-6);
      EXPECT_EQ(std::tuple(read.channels, read.colour, read.frames(), read.time.value().spacing),
                std::tuple(3, false, 2, 1.5));
      EXPECT_EQ(read.values.channel_names.size(), name == "a.ome.tif" ? 3 : 0);
      EXPECT_EQ(channel_values_of(file, kDeclared), values);
    }
  }
  const io::ImageHeader cropped{
      {2, {5, 3, 1}, {0.002, 0.002, 1}, {{0.01, -0.02, 0}}}, uint8, 1, false, {}, {1e-3}};
  expect_same_grid(header_of(write_noise({"a.tif"}, cropped), kDeclared).grid, cropped.grid, 1e-6);
}

TEST_F(Microscopy, PlanesGoByTheirNumbers) {
  for (int z = 8; z < 12; ++z) write_flat_pages(folder / fmt::format("scan2_z{}.tif", z), {{z}});
  write_flat_pages(folder / "preview.tif", {{99}});
  EXPECT_THAT(corners_of(folder.path()), ElementsAre(8, 9, 10, 11));
  EXPECT_THAT(io::read_image(folder.path()).warnings, ElementsAre(HasSubstr("no slice spacing")));
  write_flat_pages(folder / "scan2_z12.tif", {{12, "", 3, 3}});
  expect_refusal(folder.path(), "scan2_z12.tif differ in size");
  std::filesystem::remove(folder / "scan2_z9.tif");
  expect_refusal(folder.path(), "missing between the numbers 8 and 10");
}

TEST_F(Microscopy, PlanesMayCountChannelsAndTimes) {
  for (int i = 0; i < 8; ++i)
    write_flat_pages(folder / fmt::format("t{}_z{}_ch{:02}.tif", i / 4, i / 2 % 2, i % 2), {{i}});
  EXPECT_THAT(corners_of(folder.path(), kDeclared), ElementsAre(0, 2, 4, 6, 1, 3, 5, 7));
  EXPECT_EQ(header_of(folder.path(), kDeclared).frames(), 2);
  std::filesystem::remove(folder / "t1_z1_ch00.tif");
  expect_refusal(folder.path(), "call for 8, and it has 7");
}

TEST_F(Microscopy, PlanesOfSeveralPositionsAreRefused) {
  for (int i = 0; i < 4; ++i) write_flat_pages(folder / fmt::format("x{}_z{}.tif", i / 2, i % 2), {{i}});
  expect_refusal(folder.path(), "stand for the same plane");
}

TEST_F(Microscopy, TheChannelWithMostStructureIsTaken) {
  constexpr int kSide = 96;
  std::minstd_rand random(5);
  std::vector<float> values;
  for (int i = 0; i < kSide * kSide; ++i) {
    const int x = i % kSide, y = i / kSide;
    const auto grain = [&](int most) { return static_cast<float>(random() % most); };
    const auto cells = static_cast<float>(60 + 50 * std::sin(0.002 * x * x + 0.1 * y) * std::cos(0.13 * y));
    // Strong noise, uneven lighting, faint cells, and a few hot pixels.
    values.insert(values.end(),
                  {grain(4000), 30.F * x + grain(9), cells + grain(12), grain(500) == 0 ? 60'000.F : 0});
  }
  for (const std::string name : {"a.mha", "a.nii", "a.tif"}) {
    const auto file = write_values({name}, {{2, {kSide, kSide, 1}}, uint16, 4}, values);
    io::ReadOptions options = kDeclared;
    EXPECT_FALSE(header_of(file, options).colour);
    EXPECT_EQ(io::read_image(file, io::Frames4D::refused, options).channel, 2) << name;
    options.channel = 1;
    EXPECT_EQ(io::read_image(file, io::Frames4D::refused, options).image->at(5, 0, 0), values[4 * 5 + 1]);
    options.channel = 4;
    EXPECT_THAT([&] { io::read_image(file, io::Frames4D::refused, options); },
                ThrowsMessage<InputError>(HasSubstr("channels are 0 to 3")));
    EXPECT_TRUE(header_of(file, kAsItk).colour);
    EXPECT_TRUE(
        header_of(write_values({name}, {{2, {kSide, kSide, 1}}, uint8, 4, true}, values), kDeclared).colour);
  }
}

}  // namespace
}  // namespace voxwarp::testing
