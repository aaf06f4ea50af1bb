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

TEST_F(Judging, SaysWhyNotAndFailsOnlyIfStrict) {
  io::write_image(folder_ / "moving.mha", *testdata::make_phantom({.size = {160, 150, 1}, .seed = 9}).moving,
                  PixelType::int16);
  const std::string job = register_ + "-p short.txt ";
  const Finished lenient = succeed(job);
  EXPECT_NE(summary()["verdict"], "ok");
  const std::string reason = summary()["reasons"].at(0);
  EXPECT_THAT(lenient.out, HasSubstr(reason));
  EXPECT_THAT(succeed(job + "-loglevel warning").err, HasSubstr(reason));

  fs::remove_all(folder_ / "out");
  const Finished strict = run(job + "--strict");
  EXPECT_EQ(strict.status, 3);
  EXPECT_THAT(strict.err, HasSubstr(reason));
  EXPECT_THAT(files_in("out"), ElementsAre("TransformParameters.0.txt", "result.0.mha", "summary.json"));
}

}  // namespace
}  // namespace voxwarp::testing
