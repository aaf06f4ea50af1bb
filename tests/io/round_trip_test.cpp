#include <algorithm>
#include <cmath>
#include <limits>
#include <thread>

#include "core/parallel.h"
#include "fixture.h"
#include "itk_judge.h"

namespace voxwarp::testing {
namespace {

using enum PixelType;

class EveryVolumeFormat : public ImageFiles, public ::testing::WithParamInterface<Variant> {
 protected:
  /// NIfTI keeps its geometry in floats; NRRD multiplies spacing and direction together.
  static double tolerance() {
    const std::string& name = GetParam().name;
    if (name.starts_with("a.mh")) return 0;
    return name == "a.nrrd" || name == "a.nhdr" ? 1e-15 : 1e-6;
  }
};
INSTANTIATE_TEST_SUITE_P(Io, EveryVolumeFormat, ::testing::ValuesIn(volume_variants()));

TEST_P(EveryVolumeFormat, KeepsEveryPixelTypeOnObliqueGrids) {
  for (const int dimension : {2, 3}) {
    for (const PixelType type :
         {int8, uint8, int16, uint16, int32, uint32, int64, uint64, float32, float64}) {
      SCOPED_TRACE(static_cast<int>(type));
      const Grid grid = oblique_grid(dimension, {13, 7, 5});
      const auto file = write_noise(GetParam(), {grid, type});
      const io::LoadedImage loaded = io::read_image(file);
      EXPECT_EQ(loaded.pixel_type, type);
      EXPECT_TRUE(loaded.warnings.empty());
      expect_same_grid(loaded.image->grid, grid, tolerance());
      EXPECT_EQ(voxels_of(file), noise(grid.count()));
      expect_agreement_with_itk(file);
    }
  }
}

TEST_P(EveryVolumeFormat, KeepsTheFramesOfA4DImage) {
  for (const int channels : {1, 4}) {
    const io::ImageHeader header{oblique_grid(3, {13, 7, 5}), float32, channels, false,
                                 TimeAxis{3, 1.5, 0.25}};
    const std::vector<float> values = noise(header.voxel_count() * channels);
    const auto file = folder / GetParam().name;
    const auto writer = io::open_image(file, header, GetParam().compress);
    writer->append(std::as_bytes(std::span(values)));
    writer->commit();

    const io::ImageHeader read = io::read_header(file, io::Frames4D::piled);
    expect_same_grid(read.grid, header.grid, tolerance());
    EXPECT_EQ(std::tuple(read.frames(), read.time.value().origin, read.time.value().spacing),
              std::tuple(3, 1.5, 0.25));
    const auto last = io::read_channels(file, io::Frames4D::piled).channels.back();
    ASSERT_EQ(last->grid.count(), header.voxel_count());
    for (std::int64_t i = 0; i < header.voxel_count(); ++i)
      ASSERT_EQ(last->voxels[i], values[(i + 1) * channels - 1]);
    expect_refusal(file, "is a 4D image");
  }
}

TEST_P(EveryVolumeFormat, WritesFieldsAndMatricesThatItkReads) {
  for (const int dimension : {2, 3}) {
    for (const int channels : {dimension, dimension * dimension}) {
      const Grid grid = oblique_grid(dimension, {13, 7, 5});
      const auto file = write_noise(GetParam(), {grid, float32, channels});
      EXPECT_EQ(io::read_header(file).channels, channels);
      expect_same_grid(io::read_header(file).grid, grid, tolerance());
      EXPECT_EQ(read_with_itk(file).values, noise(grid.count() * channels));
      EXPECT_EQ(channel_values_of(file), noise(grid.count() * channels));
      expect_refusal(file, "channels", kAsItk);
    }
  }
}

TEST_P(EveryVolumeFormat, ReadsWhatItkWrites) {
  const ItkImage image{{13, 7, 5}, {0.7, 1.3, 2.5}, {1, -2, 3}, {0.6, 0, 0.8, 0, 1, 0, -0.8, 0, 0.6},
                       1,          noise(455)};
  write_with_itk(folder / GetParam().name, image, GetParam().compress);
  EXPECT_EQ(voxels_of(folder / GetParam().name), image.values);
  expect_agreement_with_itk(folder / GetParam().name);
}

TEST_P(EveryVolumeFormat, NamesTheFilesThatItWritesAndReads) {
  const auto file = write_noise(GetParam(), {oblique_grid(3, {13, 7, 5})});
  std::vector<std::filesystem::path> present;
  for (const std::string& name : file_names()) present.push_back(folder / name);
  EXPECT_THAT(io::files_written(file, GetParam().compress), ::testing::UnorderedElementsAreArray(present));
  EXPECT_THAT(io::files_of(file), ::testing::UnorderedElementsAreArray(present));
  EXPECT_THAT(io::files_of(folder.path()), ::testing::IsSupersetOf(present));
  EXPECT_THAT(io::files_of(folder / "absent.mhd"), ::testing::ElementsAre(folder / "absent.mhd"));
}

TEST_P(EveryVolumeFormat, KeepsAThirdAxisOfOne) {
  const Grid grid = oblique_grid(3, {13, 7, 1});
  expect_same_grid(io::read_header(write_noise(GetParam(), {grid, int16})).grid, grid, tolerance());
}

TEST_P(EveryVolumeFormat, KeepsAnImageOfManyPieces) {
  const Grid grid = oblique_grid(3, {127, 101, 83});  // More than one batch of compression.
  const auto file = write_noise(GetParam(), {grid, float64});
  EXPECT_TRUE(io::writes_in_pieces(file, GetParam().compress));
  EXPECT_TRUE(voxels_of(file) == noise(grid.count()));
  EXPECT_TRUE(read_with_itk(file).values == noise(grid.count()));
}

TEST_P(EveryVolumeFormat, ZeroesVoxelsThatAreNotFinite) {
  const io::ImageHeader header{oblique_grid(2, {2, 2, 1})};
  const auto writer = io::open_image(folder / GetParam().name, header, GetParam().compress);
  feed(*writer, header, {1, std::nanf(""), -std::numeric_limits<float>::infinity(), -4});
  writer->commit();
  EXPECT_EQ(voxels_of(folder / GetParam().name), std::vector<float>({1, 0, 0, -4}));
  EXPECT_THAT(io::read_image(folder / GetParam().name).warnings,
              ::testing::ElementsAre(::testing::HasSubstr("2 NaN or infinite")));
}

TEST_F(ImageFiles, PicturesKeepTheirPixels) {
  const auto expect_round_trip = [&](const Variant& variant, int dimension, PixelType type) {
    const Grid grid = oblique_grid(dimension, {13, 7, 5});
    const auto file = write_noise(variant, {grid, type});
    EXPECT_FALSE(io::writes_in_pieces(file, variant.compress));
    EXPECT_EQ(io::read_header(file).pixel_type, type);
    EXPECT_EQ(io::read_header(file).grid.dimension, dimension);
    EXPECT_NEAR(io::read_header(file).grid.spacing[1], grid.spacing[1], 1e-5);
    EXPECT_EQ(voxels_of(file), noise(grid.count()));
    expect_agreement_with_itk(file);
  };
  for (const PixelType type : {uint8, uint16}) expect_round_trip({"a.png"}, 2, type);
  for (const PixelType type : {int8, uint8, int16, uint16, float32}) {
    expect_round_trip({"a.tif"}, 2, type);
    expect_round_trip({"a.tif", true}, 3, type);
  }
}

TEST_F(ImageFiles, JpegKeepsItsPixelsRoughly) {
  const auto file = write_noise({"a.jpg"}, {oblique_grid(2, {13, 7, 1}), uint8});
  EXPECT_THAT(voxels_of(file), ::testing::Pointwise(::testing::FloatNear(8), noise(91)));
  expect_agreement_with_itk(file);
}

TEST_F(ImageFiles, ExtensionsAreOfAnyCase) {
  for (const char* name : {"a.MHA", "b.Mhd", "c.NII", "d.Nii.GZ", "e.HDR", "f.Img", "g.NRRD", "h.TIFF",
                           "i.Png", "j 100% (1).mhd", "LIST.mhd", "k.img"}) {
    EXPECT_EQ(voxels_of(write_noise({name}, {oblique_grid(2, {13, 7, 1}), uint8})), noise(91)) << name;
  }
}

TEST_F(ImageFiles, WriteImageSaturates) {
  Image image(oblique_grid(2, {3, 1, 1}));
  std::ranges::copy(std::vector<float>{-5, 7.9F, 300}, image.voxels.data());
  io::write_image(folder / "a.mha", image, uint8);
  EXPECT_EQ(voxels_of(folder / "a.mha"), std::vector<float>({0, 8, 255}));
}

TEST_F(ImageFiles, CompressesConstantAndIncompressibleData) {
  const io::ImageHeader header{oblique_grid(2, {1000, 700, 1}), uint8};
  std::vector<float> values = noise(header.grid.count());
  for (std::size_t i = 1; i < values.size(); ++i)
    values[i] = std::fmod(values[i - 1] * 3 + values[i] * 5, 256.F);
  std::fill(values.begin() + 400'000, values.end(), 9);
  const auto writer = io::open_image(folder / "a.mha", header, true);
  feed(*writer, header, values);
  writer->commit();
  EXPECT_TRUE(voxels_of(folder / "a.mha") == values);
}

TEST_F(ImageFiles, CompressedBytesDoNotDependOnTheThreadCount) {
  const io::ImageHeader header{oblique_grid(3, {61, 73, 51})};
  with_threads(1, [&] { write_noise({"one.mha", true}, header); });
  with_threads(0, [&] { write_noise({"all.mha", true}, header); });
  EXPECT_TRUE(contents_of(folder / "one.mha") == contents_of(folder / "all.mha"));
}

TEST_F(ImageFiles, ThreadsReadAtOnce) {
  std::vector<std::jthread> threads;
  for (const std::string name : {"a.mha", "b.mha", "a.nii", "b.nii.gz", "a.nrrd", "b.nrrd", "a.png"}) {
    threads.emplace_back([file = write_noise({name}, {oblique_grid(2, {13, 7, 1}), uint8})] {
      for (int i = 0; i < 10; ++i) EXPECT_EQ(voxels_of(file), noise(91));
    });
  }
}

}  // namespace
}  // namespace voxwarp::testing
