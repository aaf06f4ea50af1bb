#include "cli/fixture.h"

namespace voxwarp::testing {
namespace {

using Judging = Program;

TEST_F(Judging, PassesASoundRunEvenIfStrict) {
  EXPECT_THAT(succeed(register_ + "-p affine.txt -p bspline.txt --strict").out, HasSubstr("Verdict   ok\n"));
  EXPECT_EQ(summary()["verdict"], "ok");
  EXPECT_THAT(summary()["reasons"], IsEmpty());
  EXPECT_GT(summary()["evidence"]["agreement"], 0.6);
  const nlohmann::json curve = summary()["stages"][0]["levels"][0]["curve"];
  EXPECT_EQ(curve.size(), 50);
  EXPECT_LT(curve.back(), curve.front());
}

TEST_F(Judging, SaysWhyARunFailedAndEndsWithStatus3) {
  io::write_image(folder_ / "moving.mha", *testdata::make_phantom({.size = {160, 150, 1}, .seed = 9}).moving,
                  PixelType::int16);
  const std::string job = register_ + "-p short.txt ";
  const Finished failed = run(job);
  EXPECT_EQ(summary()["verdict"], "failed");
  EXPECT_EQ(failed.status, 3);
  const std::string reason = summary()["reasons"].at(0);
  EXPECT_THAT(failed.out, HasSubstr(reason));
  EXPECT_THAT(failed.err, HasSubstr(reason));
  EXPECT_THAT(files_in("out"), ElementsAre("TransformParameters.0.txt", "result.0.mha", "summary.json"));
  const Finished as_elastix =
      succeed("-f fixed.mha -m moving.mha -p short.txt -out out", {.drop_in = "elastix"});
  EXPECT_THAT(as_elastix.out + as_elastix.err, HasSubstr(reason));
}

TEST_F(Judging, ADoubtfulVerdictChangesTheStatusOnlyUnderStrict) {
  // An image against itself, from a start that folds a strip of it.
  fs::copy_file(folder_ / "fixed.mha", folder_ / "moving.mha", fs::copy_options::overwrite_existing);
  std::string shifts;
  for (int i = 0; i < 2 * 9 * 9; ++i) shifts += i < 9 * 9 && i % 9 == 4 ? " 20" : " 0";
  folder_.write("fold.txt",
                "(Transform BSplineTransform)\n(FixedImageDimension 2)\n(GridSize 9 9)\n"
                "(GridSpacing 8 60)\n(GridOrigin -32 -240)\n(TransformParameters" +
                    shifts + ")\n");
  std::string stage = kShortStage;
  folder_.write("still.txt", stage.replace(stage.find("Iterations 3"), 12, "Iterations 0"));
  const std::string job = register_ + "-t0 fold.txt -p still.txt ";
  succeed(job);
  ASSERT_EQ(summary()["verdict"], "doubtful");
  const std::string reason = summary()["reasons"].at(0);
  EXPECT_THAT(succeed(job + "-loglevel warning").err, HasSubstr(reason));
  EXPECT_THAT(fail(job + "--strict", 3), HasSubstr(reason));
}

}  // namespace
}  // namespace voxwarp::testing
