#include "cli/fixture.h"

namespace voxwarp::testing {
namespace {

using Presets = Program;

TEST_F(Presets, WriteAChainThatSurvivesAMove) {
  succeed(register_ + "--strict");
  EXPECT_THAT(files_in("out"), ElementsAre("TransformParameters.0.txt", "TransformParameters.1.field.mha",
                                           "TransformParameters.1.txt", "result.1.mha", "summary.json"));
  EXPECT_EQ(summary()["stages"][0]["name"], "affine");
  EXPECT_THAT(text_of("out/TransformParameters.1.txt"),
              AllOf(HasSubstr("(HowToCombineTransforms \"Add\")"),
                    HasSubstr("(DeformationFieldInterpolationOrder 1)")));
  fs::rename(folder_ / "out", folder_ / "moved");
  EXPECT_LT(landmark_error_mm("moved/TransformParameters.1.txt"), 0.3);
}

TEST_F(Presets, WriteTheResultAsTheMovingImageWas) {
  io::write_image(folder_ / "moving.PNG", *phantom_.moving, PixelType::uint16);
  succeed("register -f moving.PNG -m moving.PNG -out out --preset Rigid");
  EXPECT_EQ(io::read_header(folder_ / "out/result.0.png").pixel_type, PixelType::uint16);
  EXPECT_THAT(text_of("out/TransformParameters.0.txt"), HasSubstr("(ResultImagePixelType \"float\")"));
}

TEST_F(Presets, PlanAndRefuseBeforeReadingVoxels) {
  EXPECT_THAT(succeed(register_ + "--dry-run").out, HasSubstr("fine level 0"));
  EXPECT_THAT(fail(register_ + "--smoothness 0"), HasSubstr("smoothness must be"));
  EXPECT_THAT(fail(register_ + "-f1 fixed.mha --weights 1,2,3", 2), HasSubstr("each of the 2 pairs"));
  EXPECT_FALSE(fs::exists(folder_ / "out"));
}

}  // namespace
}  // namespace voxwarp::testing
