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
  // Two parts of one image, which match exactly but share only a strip.
  const Image& whole = *phantom_.moving;
  for (const auto& [name, first] : {std::pair("fixed.mha", 0), {"moving.mha", 72}}) {
    Grid grid = whole.grid;
    grid.size[0] = 88;
    grid.origin = whole.grid.to_point({to_vector({first, 0, 0})});
    Image part(grid);
    for (std::int64_t y = 0; y < grid.size[1]; ++y) {
      for (std::int64_t x = 0; x < grid.size[0]; ++x) part.at(x, y, 0) = whole.at(first + x, y, 0);
    }
    io::write_image(folder_ / name, part, PixelType::int16);
  }
  std::string stage = kShortStage;
  folder_.write("still.txt", stage.replace(stage.find("Iterations 3"), 12, "Iterations 0"));
  const std::string job = register_ + "-p still.txt ";
  succeed(job);
  ASSERT_EQ(summary()["verdict"], "doubtful");
  const std::string reason = summary()["reasons"].at(0);
  EXPECT_THAT(succeed(job + "-loglevel warning").err, HasSubstr(reason));
  EXPECT_THAT(fail(job + "--strict", 3), HasSubstr(reason));
}

}  // namespace
}  // namespace voxwarp::testing
