#include "cli/fixture.h"
#include "params/transform_file.h"
#include "support/builders.h"

namespace voxwarp::testing {
namespace {

constexpr const char* kXrayStage = R"text((Transform "EulerTransform")
(CenterOfRotationPoint 5 -8 3)
(Scales 57.3)
(Metric "NormalizedGradientCorrelation")
(Optimizer "Powell")
(MaximumStepLength 2)
(StepTolerance 0.01)
(MaximumNumberOfIterations 8)
(NumberOfResolutions 1)
(MovingImagePyramid "MovingShrinkingImagePyramid")
(FixedImagePyramid "FixedShrinkingImagePyramid")
(Interpolator "RayCastInterpolator")
(ResampleInterpolator "FinalRayCastInterpolator")
(Interpolator0FocalPoint 0 -1000 0)
(ResampleInterpolator0FocalPoint 0 -1000 0)
(PreParameters 0 0.2 0 0 0 0)
(ResultImagePixelType "float")
(ResultImageFormat "mha")
)text";

class Project : public Program {
 protected:
  Project() {
    io::write_image(folder_ / "head.mha", *testdata::make_phantom({.size = {30, 28, 26}}).moving,
                    PixelType::int16);
    // Water in air: a 100 mm cube, far from the origin, with bone in its top right as the patient lies.
    Image ct(Grid{3, {20, 20, 20}, {10, 10, 10}, {{205, -95, 905}}});
    for (int i = 0; i < 8000; ++i) {
      const auto within = [](int index) { return index >= 5 && index < 15; };
      const bool body = within(i % 20) && within(i / 20 % 20) && within(i / 400);
      ct.voxels[i] = !body ? -1024 : i % 20 < 8 && i / 400 > 11 ? 1000 : 0;
    }
    io::write_image(folder_ / "ct.mha", ct, PixelType::int16);
  }

  std::shared_ptr<Image> image(const std::string& name) const { return io::read_image(folder_ / name).image; }
  double difference(const std::string& a, const std::string& b) const {
    return relative_error(widened(image(a)->voxels.span()), widened(image(b)->voxels.span()));
  }
  /// The stage above, in which `before` has become `after`.
  std::string stage_with(const std::string& before, const std::string& after) const {
    std::string text = kXrayStage;
    folder_.write("xray.txt", text.replace(text.find(before), before.size(), after));
    return "register -m head.mha -p xray.txt -out out -f ";
  }
};

TEST_F(Project, ShowsACtFromTheFrontOrByAnyCamera) {
  EXPECT_THAT(succeed("project -in ct.mha -out front --size 41 --pixel 6").out,
              HasSubstr("(FocalPoint 300 -1000 1000)"));
  EXPECT_THAT(files_in("front"), ElementsAre("projection.mha", "projection.png", "summary.json"));
  EXPECT_NEAR(image("front/projection.mha")->at(20, 20, 0), 2, 1e-5);
  EXPECT_NEAR(image("front/projection.mha")->at(11, 11, 0), 4, 0.01);
  EXPECT_EQ(image("front/projection.png")->at(0, 0, 0), 0);
  succeed("project -in ct.mha -out side --size 5,3 --source -700,0,1000 --transmission --water 0.01");
  EXPECT_NEAR(image("side/projection.mha")->at(2, 1, 0), std::exp(-1), 1e-5);

  succeed("project -in ct.mha -out like --like front/projection.mha --source 300 -1000 1000");
  EXPECT_LT(difference("like/projection.mha", "front/projection.mha"), 1e-5);
  folder_.write("camera.csv",
                "\xEF\xBB\xBF# P\r\n[250, 20, 0, -55000],\r\n[0, 20, -250, 2.7e5],\r\n[0, 1, 0, 1000]");
  succeed("project -in ct.mha -out matrix --matrix camera.csv --size 41");
  EXPECT_LT(difference("matrix/projection.mha", "front/projection.mha"), 1e-5);
}

TEST_F(Project, NamesWhatIsWrong) {
  const std::string project = "project -in ct.mha -out out ";
  EXPECT_THAT(fail(project + "--source 0,0,0 --detector 0,0,-9 --pixel 1"),
              HasSubstr("the camera misses the volume"));
  EXPECT_THAT(fail(project + "--source 300,0,1000.0000000001"), HasSubstr("move --source"));
  EXPECT_THAT(fail(project + "--up 0,1,0"), HasSubstr("along the beam"));
  EXPECT_THAT(fail(project + "--size 100000"), HasSubstr("at most"));
  EXPECT_THAT(fail(project + "--like head.mha", 2), HasSubstr("--source"));
  folder_.write("short.csv", "1 0 0\n0 1 0\n0 0 1\n0 0 0\n");
  EXPECT_THAT(fail(project + "--matrix short.csv --size 9"),
              HasSubstr("short.csv:1: this row has 3 numbers"));
  EXPECT_THAT(fail("project -in fixed.mha -out out"), HasSubstr("2D"));
  EXPECT_THAT(succeed("project -in head.mha -out out --size 8").err, HasSubstr("--raw"));

  const std::string xray = "out/projection.mha";
  EXPECT_THAT(fail(stage_with("", "") + "ct.mha"), AllOf(HasSubstr("xray.txt:12"), HasSubstr("one slice")));
  EXPECT_THAT(fail(stage_with("", "") + "fixed.mha"), HasSubstr("this one is 2D"));
  EXPECT_THAT(fail(stage_with("Interpolator0Focal", "Interpolator1Focal") + xray),
              HasSubstr("(FocalPoint x y z)"));
  EXPECT_THAT(fail(stage_with("\"RayCast", "\"Linear") + xray), HasSubstr("needs (Interpolator"));
  EXPECT_THAT(run(stage_with("Euler", "BSpline") + xray).err, HasSubstr("must be linear"));
  EXPECT_THAT(fail(stage_with("0 0.2 0 0 0 0", "0 0 0 900 0 0") + xray),
              HasSubstr("the camera misses the volume"));
  EXPECT_THAT(fail(stage_with("(Scales", "(Threshold 1e6)\n(Scales") + xray),
              HasSubstr("xray.txt:3: Threshold"));
}

TEST_F(Project, MakesAnImageWhosePoseARegistrationFinds) {
  folder_.write("pose.txt",
                "(Transform EulerTransform)\n(FixedImageDimension 3)\n(CenterOfRotationPoint 0 0 0)\n"
                "(TransformParameters 0 0.22 0 3 0 -2)\n");
  succeed("project -in head.mha --raw -tp pose.txt --size 40 -out made");
  EXPECT_THAT(succeed(stage_with("", "") + "made/projection.mha").err, IsEmpty());
  EXPECT_EQ(summary()["verdict"], "ok");
  const params::TransformFile found = params::read_transform_file(folder_ / "out/TransformParameters.0.txt");
  const Affine pose = linear_part(found.chain) * found.result.warp.rays.value().view.affine();
  EXPECT_NEAR(std::asin(pose.matrix(0, 2)), 0.22, 0.003);
  EXPECT_NEAR(pose.offset[2], -2, 0.1);
  EXPECT_LT(difference("out/result.0.mha", "made/projection.mha"), 0.005);
  succeed("transform -tp out/TransformParameters.0.txt -in head.mha -out again");
  EXPECT_LT(difference("again/result.mha", "out/result.0.mha"), 1e-5);
  EXPECT_THAT(fail("transform -tp out/TransformParameters.0.txt -in head.mha --labels -out again"),
              HasSubstr("labels cannot be carried onto an X-ray image"));
}

}  // namespace
}  // namespace voxwarp::testing
