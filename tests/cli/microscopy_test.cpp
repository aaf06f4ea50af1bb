// Calibration, channels and levels, from the flags to the files.
#include <random>

#include "cli/fixture.h"
#include "cli/pictures.h"

namespace voxwarp::testing {
namespace {

/// The phantom as a microscope would save it: 2000 times as small, and in microns.
class Microscope : public Program {
 protected:
  static constexpr double kPixelMm = 5e-4;

  /// Channel `shown` has the image, and any others have noise.
  void save(const std::string& name, const Image& image, int channels = 1, int shown = 0,
            bool calibrated = true) {
    io::ImageHeader header{{2, image.grid.size}, PixelType::uint16, channels};
    if (calibrated) {
      header.grid.spacing.head<2>() *= kPixelMm;
      header.space.unit_mm = 1e-3;
    }
    header.values.hyperstack = channels > 1;
    std::vector<std::uint16_t> pixels;
    for (const float voxel : image.voxels.span()) {
      for (int c = 0; c < channels; ++c)
        pixels.push_back(c == shown ? std::lround(std::max(voxel, 0.F)) : random_() % 3000);
    }
    write_pixels(folder_ / name, header, pixels);
  }

  /// The mean difference between a channel of a result and the fixed image, as a share of the moving image's.
  double misfit(const std::string& name, int channel = 0) const {
    const auto result = io::read_channels(folder_ / name).channels.at(channel);
    double left = 0, before = 0;
    for (std::size_t i = 0; i < result->voxels.size(); ++i) {
      left += std::abs(result->voxels[i] - shifted_->voxels[i]);
      before += std::abs(phantom_.moving->voxels[i] - shifted_->voxels[i]);
    }
    return left / before;
  }

  std::shared_ptr<Image> shifted() const {
    auto image = std::make_shared<Image>(phantom_.moving->grid);
    for (std::int64_t y = 0; y < 150; ++y) {
      for (std::int64_t x = 0; x < 160; ++x)
        image->at(x, y, 0) = x < 154 ? phantom_.moving->at(x + 6, y, 0) : 0;
    }
    return image;
  }

  std::minstd_rand random_{1};
  std::shared_ptr<Image> shifted_ = shifted();
  const std::string rigid_ = "register -f f.tif -m m.tif -out out --preset rigid ";
};

TEST_F(Microscope, CalibrationAndChannelsGoThroughARun) {
  save("f.tif", *shifted_, 3, 1);
  save("m.tif", *phantom_.moving, 4, 2);
  EXPECT_THAT(succeed(rigid_).out,
              AllOf(HasSubstr("Fixed     channel 1 of 0 to 2"), HasSubstr("Moving    channel 2 of 0 to 3")));
  const io::ImageHeader result = io::read_header(folder_ / "out/result.0.tif");
  EXPECT_NEAR(result.grid.spacing[0], kPixelMm, 1e-9);
  EXPECT_EQ(std::tuple(result.channels, result.colour, result.space.unit_mm), std::tuple(4, false, 1e-3));
  EXPECT_LT(misfit("out/result.0.tif", 2), 0.2);
  succeed("transform -tp out -in m.tif -out again");
  EXPECT_LT(misfit("again/result.nii", 2), 0.2);
  succeed("report out");
  EXPECT_EQ(summary()["inputs"]["moving"]["channel"], 2);
  EXPECT_THAT(succeed(rigid_ + "--fixed-channel 1 --moving-channel 2 --level 1").err,
              HasSubstr("--level has no effect"));
  EXPECT_THAT(fail(rigid_ + "--moving-channel 4"), HasSubstr("channels are 0 to 3"));
}

TEST_F(Microscope, APictureWithoutCalibrationFollowsItsPartner) {
  save("f.tif", *shifted_);
  save("m.tif", *phantom_.moving, 1, 0, false);
  save("mask.png", *shifted_, 1, 0, false);
  EXPECT_THAT(succeed(rigid_ + "-fMask mask.png").err, HasSubstr("m.tif: has no calibration"));
  EXPECT_LT(misfit("out/result.0.tif"), 0.2);
}

TEST_F(Microscope, OnePlaneMasksEveryFrameOfAMovie) {
  io::ImageHeader header{{3, {160, 150, 4}, {kPixelMm, kPixelMm, 1}}};
  header.space = {.unit_mm = 1e-3, .planes_are_times = true};
  std::vector<float> pixels;
  for (const auto& frame : {shifted_, phantom_.moving, shifted_, phantom_.moving})
    pixels.insert(pixels.end(), frame->voxels.span().begin(), frame->voxels.span().end());
  write_pixels(folder_ / "movie.tif", header, pixels);
  save("mask.png", *shifted_, 1, 0, false);
  succeed("register -f movie.tif -fMask mask.png --preset motion -out out");
  EXPECT_TRUE(io::read_header(folder_ / "out/result.tif").space.planes_are_times);
  const auto result = io::read_image(folder_ / "out/result.tif").image;
  double left = 0, before = 0;
  for (std::int64_t x = 20; x < 140; ++x) {
    left += std::abs(result->at(x, 75, 0) - result->at(x, 75, 1));
    before += std::abs(shifted_->at(x, 75, 0) - phantom_.moving->at(x, 75, 0));
  }
  EXPECT_LT(left, before / 4);
}

TEST_F(Microscope, ASpacingReplacesTheHeaders) {
  save("f.tif", *shifted_, 1, 0, false);
  save("m.tif", *phantom_.moving);
  EXPECT_THAT(succeed(rigid_ + "--fixed-spacing 0.002,0.003 --moving-spacing 0.002,0.003 -fMask f.tif").err,
              IsEmpty());
  EXPECT_NEAR(io::read_header(folder_ / "out/result.0.tif").grid.spacing[1], 0.003, 1e-9);
  succeed("transform -tp out -in m.tif --spacing 0.002,0.003 -out again");
  EXPECT_LT(misfit("again/result.nii"), 0.2);
  EXPECT_THAT(fail(rigid_ + "--fixed-spacing 1,2,3"), HasSubstr("has 2 axes"));
}

TEST_F(Microscope, ATransformThatCountsPixelsStillFits) {
  save("m.tif", *phantom_.moving);
  folder_.write("old.txt",
                R"text((Transform "TranslationTransform") (NumberOfParameters 2) (TransformParameters 6 0)
(FixedImageDimension 2) (MovingImageDimension 2) (Size 160 150) (Index 0 0) (Spacing 1 1) (Origin 0 0)
(ResultImageFormat "mha") (ResultImagePixelType "float"))text");
  succeed("transform -tp old.txt -in m.tif -out out");
  EXPECT_LT(misfit("out/result.mha"), 0.05);
  folder_.write("old.tfm",
                "#Insight Transform File V1.0\nTransform: TranslationTransform_double_2_2\nParameters: 6 "
                "0\nFixedParameters:\n");
  succeed("transform -tp old.tfm -in m.tif --like m.tif -out itk");
  EXPECT_LT(misfit("itk/result.mha"), 0.05);
  save("f.tif", *shifted_);
  succeed(rigid_ + "-t0 old.txt");
  EXPECT_THAT(text_of("out/TransformParameters.0.txt"), HasSubstr("(Spacing 1 1)"));
  EXPECT_LT(misfit("out/result.0.tif"), 0.2);
}

TEST_F(Microscope, TheStandInsKeepItksReading) {
  save("m.tif", *phantom_.moving);
  folder_.write("p.txt", kShortStage);
  fs::create_directory(folder_ / "out");
  succeed("-f m.tif -m m.tif -p p.txt -out out", {.drop_in = "elastix"});
  EXPECT_THAT(text_of("out/TransformParameters.0.txt"), HasSubstr("(Spacing 1 1)"));
}

}  // namespace
}  // namespace voxwarp::testing
