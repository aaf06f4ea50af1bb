// Colour images and displacement fields.
#include "bytes.h"
#include "core/error.h"
#include "fixture.h"
#include "itk_judge.h"

namespace voxwarp::testing {
namespace {

using enum PixelType;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

using Channels = ImageFiles;

std::vector<float> displacements_of(const std::filesystem::path& file) {
  const auto field = io::read_field(file).field;
  std::vector<float> values;
  for (const Field::Vector& vector : field->vectors.span()) {
    values.insert(values.end(), vector.begin(), vector.begin() + field->grid.dimension);
    for (int a = field->grid.dimension; a < 4; ++a) EXPECT_EQ(vector[a], 0);
  }
  return values;
}

TEST_F(Channels, ColoursComeBackAsColours) {
  const Grid grid{2, {13, 7, 1}};
  for (const std::string name : {"a.mha", "a.nii", "b.nii.gz", "c.hdr", "a.nrrd", "a.png", "a.tif"}) {
    for (const PixelType type : {uint8, uint16}) {
      for (const int channels : {3, 4}) {
        SCOPED_TRACE(name + " " + std::to_string(channels));
        const auto file = write_noise({name}, {grid, type, channels, true});
        const io::ImageHeader header = io::read_header(file);
        EXPECT_TRUE(header.colour);
        EXPECT_EQ(header.pixel_type, type);
        EXPECT_EQ(header.grid.dimension, 2);
        EXPECT_EQ(channel_values_of(file), noise(grid.count() * channels));
        EXPECT_EQ(read_with_itk(file).values, noise(grid.count() * channels));
      }
    }
  }
  constexpr char kRgb24 = '\x80';
  EXPECT_EQ(contents_of(write_noise({"a.nii"}, {grid, uint8, 3, true}))[nifti::kDatatype], kRgb24);
  EXPECT_THAT(contents_of(write_noise({"a.nrrd"}, {grid, uint8, 3, true})), HasSubstr("kinds: RGB-color"));
}

TEST_F(Channels, AColourJpegIsAsItkReadsIt) {
  const io::ImageHeader header{{2, {16, 16, 1}}, uint8, 3, true};
  std::vector<float> orange;
  for (int i = 0; i < 256; ++i) orange.insert(orange.end(), {250, 120, 10});
  const auto file = write_values({"a.jpg"}, header, orange);
  EXPECT_THAT(channel_values_of(file), ::testing::Pointwise(::testing::FloatNear(2), orange));
  EXPECT_EQ(channel_values_of(file), read_with_itk(file).values);
}

TEST_F(Channels, LuminanceIsOverBlack) {
  const Grid grid{2, {2, 1, 1}};
  const auto greys = [&](const std::string& name, PixelType type, const std::vector<float>& values) {
    return voxels_of(write_values({name}, {grid, type, static_cast<int>(values.size() / 2), true}, values));
  };
  for (const std::string name : {"a.mha", "a.nii", "a.png", "a.tif"}) {
    SCOPED_TRACE(name);
    EXPECT_THAT(greys(name, uint8, {200, 0, 0, 0, 100, 100}), ElementsAre(42.5F, 78.75F));
    EXPECT_THAT(greys(name, uint16, {200, 0, 0, 0, 100, 100}), ElementsAre(42.5F, 78.75F));
    EXPECT_THAT(greys(name, uint8, {200, 0, 0, 255, 0, 100, 100, 51}), ElementsAre(42.5F, 15.75F));
  }
  EXPECT_THAT(greys("a.png", uint16, {900, 65535, 900, 0}), ElementsAre(900, 0));
}

TEST_F(Channels, AnyNumberSurvivesManyChunks) {
  const Grid grid = oblique_grid(3, {53, 47, 43});
  for (const std::string name : {"a.mha", "a.nii"}) {
    for (const int channels : {1, 5}) {
      EXPECT_TRUE(channel_values_of(write_noise({name}, {grid, int16, channels})) ==
                  noise(grid.count() * channels));
    }
    expect_refusal(folder / name, "5 channels that are not colours", kAsItk);
  }
}

TEST_F(Channels, FieldsAreAsItkWritesThem) {
  const ItkImage image{{5, 4, 3}, {0.7, 1.3, 2.5}, {1, -2, 3}, {0.6, 0, 0.8, 0, 1, 0, -0.8, 0, 0.6},
                       3,         noise(180)};
  for (const Variant& variant : volume_variants()) {
    SCOPED_TRACE(variant.name);
    write_with_itk(folder / variant.name, image, variant.compress);
    EXPECT_EQ(displacements_of(folder / variant.name), image.values);
    EXPECT_THAT(io::read_field(folder / variant.name).warnings, IsEmpty());
  }
}

TEST_F(Channels, FieldsOfOnePlaneKeepTheirDimension) {
  for (const std::string name : {"a.mha", "a.nii", "a.nrrd"}) {
    for (const int dimension : {2, 3}) {
      const Grid grid = oblique_grid(dimension, {5, 4, 1});
      const auto file = write_noise({name}, {grid, float64, dimension});
      EXPECT_EQ(displacements_of(file), noise(grid.count() * dimension));
      expect_same_grid(io::read_field(file).field->grid, grid, 1e-6);
    }
  }
}

TEST_F(Channels, NiftiIntentChoosesTheAxesOfVectors) {
  const std::string bytes =
      contents_of(write_values({"a.nii"}, {{3, {1, 1, 2}}, float32, 3}, {1, 2, 3, 4, 5, 6}));
  const auto ras = folder.write("ras.nii", patched(bytes, nifti::kIntent, short{1006}));
  EXPECT_THAT(displacements_of(ras), ElementsAre(-1, -2, 3, -4, -5, 6));
  EXPECT_THAT(channel_values_of(ras), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(io::read_field(ras).warnings, IsEmpty());
  const auto unsaid = folder.write("none.nii", patched(bytes, nifti::kIntent, short{0}));
  EXPECT_THAT(displacements_of(unsaid), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(io::read_field(unsaid).warnings, ElementsAre(HasSubstr("intent code 0")));
}

TEST_F(Channels, NrrdWithItsVectorsLastAndInRas) {
  const std::string start =
      "NRRD0004\ntype: signed char\ndimension: 4\nspace: RAS\nsizes: 2 1 1 3\nencoding: raw\n"
      "space directions: (1,0,0) (0,1,0) (0,0,1) none\n";
  const auto file = folder.write("a.nrrd", start + "kinds: domain domain domain vector\n\n\1\2\3\4\5\6");
  EXPECT_EQ(channel_values_of(file), read_with_itk(file).values);
  EXPECT_THAT(displacements_of(file), ElementsAre(-1, -3, 5, -2, -4, 6));
  EXPECT_THAT(io::read_field(file).warnings, IsEmpty());
  EXPECT_THAT(io::read_field(file, io::Calibration::itk).field->vectors[0], ElementsAre(1, 3, 5, 0));
  EXPECT_THAT(displacements_of(folder.write("b.nrrd", start + "\n\1\2\3\4\5\6")),
              ElementsAre(-1, -3, 5, -2, -4, 6));
}

TEST_F(Channels, WhatIsNoField) {
  const auto expect = [&](const io::ImageHeader& header, const std::string& words) {
    EXPECT_THAT([&] { io::read_field(write_noise({"a.mha"}, header)); },
                ThrowsMessage<InputError>(HasSubstr(words)));
  };
  expect({{3, {2, 2, 2}}}, "is 3D, but has 1 value in");
  expect({{2, {2, 2, 1}}, float32, 3}, "is 2D, but has 3 values");
  expect({{3, {2, 2, 2}}, uint8, 3, true}, "colour");
}

TEST(StorableType, IsTheNearest) {
  const auto stored = [](const char* name, PixelType type) { return io::storable_type(name, {{2}, type}); };
  EXPECT_EQ(stored("a.nii", uint64), uint64);
  EXPECT_EQ(stored("a.png", int8), uint8);
  EXPECT_EQ(stored("a.png", int16), uint16);
  EXPECT_EQ(stored("a.png", float32), uint16);
  EXPECT_EQ(stored("a.jpg", float64), uint8);
  EXPECT_EQ(stored("a.tif", int32), float32);
  EXPECT_EQ(stored("a.tif", float64), float32);
  EXPECT_EQ(stored("a.gipl", uint32), float64);
  EXPECT_EQ(io::storable_type("a.png", {{2}, int16, 3, true}), uint16);
  EXPECT_EQ(io::storable_type("a.png", {{2}, float32, 2}), float32);  // A field stays whole, and is refused.
}

}  // namespace
}  // namespace voxwarp::testing
