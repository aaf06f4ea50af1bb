#include <csignal>
#include <thread>

#include "cli/fixture.h"

namespace voxwarp::testing {
namespace {

using Failures = Program;

TEST_F(Failures, OfUsageSayWhatToType) {
  const std::string job = register_ + "-p short.txt ";
  EXPECT_THAT(fail(job + "-fmask fixed.mha", 2), HasSubstr("did you mean -fMask?"));
  EXPECT_THAT(fail(job + "--device gpu", 2), HasSubstr("opencl:N"));
  EXPECT_THAT(fail(job + "--device-memory 512", 2), HasSubstr("512M"));
  EXPECT_THAT(fail(job + "--preset rigid", 2), HasSubstr("excludes"));
  EXPECT_THAT(fail(register_ + "--preset elastic", 2), HasSubstr("deformable"));
  EXPECT_THAT(fail("register -f fixed.mha -m moving.mha -p short.txt", 2), HasSubstr("-out"));
  EXPECT_THAT(fail("transform -tp short.txt -out out", 2), HasSubstr("nothing to do"));
  EXPECT_THAT(fail("align", 2), HasSubstr("not a command"));
  EXPECT_FALSE(fs::exists(folder_ / "out"));
  EXPECT_THAT(succeed("").out, HasSubstr("register"));
}

TEST_F(Failures, OfASettingNameItsFileLineAndKey) {
  // The first shows on reading the file, and the second only beside the images.
  for (const std::string setting : {"NumberOfSpatialSamples many", "MovingKernelBSplineOrder 0"}) {
    folder_.write("bad.txt", kShortStage + ("(" + setting + ")\n"));
    EXPECT_THAT(fail(register_ + "-p short.txt -p bad.txt"),
                AllOf(HasSubstr("bad.txt:8: "), HasSubstr(words_of(setting).front())));
    EXPECT_THAT(files_in("out"), IsEmpty());
  }
}

TEST_F(Failures, OfAnInputNameItsFile) {
  EXPECT_THAT(fail(register_ + "-p short.txt -mMask absent.mha"), HasSubstr("absent.mha"));
  fs::resize_file(folder_ / "moving.mha", 5000);
  EXPECT_THAT(fail(register_ + "-p short.txt"), HasSubstr("moving.mha"));
  EXPECT_THAT(files_in("out"), IsEmpty());
}

TEST_F(Failures, InALaterStageLeaveNoResult) {
  folder_.write("wild.txt",
                std::string(kShortStage) + "(AutomaticParameterEstimation \"false\")\n(SP_a 1e12)\n");
  EXPECT_THAT(fail(register_ + "-p short.txt -p wild.txt"), HasSubstr("stage 1"));
  EXPECT_THAT(files_in("out"), ElementsAre("summary.json"));
  EXPECT_EQ(summary()["verdict"], "failed");
  EXPECT_THAT(summary()["reasons"].at(0).get<std::string>(), HasSubstr("stage 1"));

  succeed(register_ + "-p short.txt");
  const std::string earlier = text_of("out/summary.json");
  fail(register_ + "-p short.txt -p wild.txt");
  EXPECT_EQ(text_of("out/summary.json"), earlier);
}

TEST_F(Failures, ToWriteTheImageKeepTheTransform) {
  EXPECT_THAT(fail(register_ + "-p short.txt", 1, {.limits = {{RLIMIT_FSIZE, 20000}}}),
              HasSubstr("out/result.0.mha"));
  EXPECT_THAT(files_in("out"), ElementsAre("TransformParameters.0.txt"));
  succeed("transform -tp out/TransformParameters.0.txt -in moving.mha -out again");
}

TEST_F(Failures, ByInterruptionLeaveNothingHalfWritten) {
  folder_.write("large.txt", R"text((Transform "TranslationTransform")
(NumberOfParameters 2)
(TransformParameters 0 0)
(FixedImageDimension 2)
(MovingImageDimension 2)
(Size 30000 30000)
(Spacing 0.005 0.005)
(Origin -75 -75)
(ResultImagePixelType "unsigned char")
(ResultImageFormat "mha")
)text");
  fs::create_directory(folder_ / "out");
  folder_.write("out/result.mha", "earlier");
  for (const int signal : {SIGINT, SIGTERM}) {
    Process process(folder_.path(), words_of("transform -tp large.txt -in moving.mha -out out --device cpu"));
    while (process.is_running() && files_in("out").size() < 3)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    process.send(signal);
    const Finished finished = process.wait();
    EXPECT_EQ(finished.status, 128 + signal) << finished.err;
    EXPECT_THAT(files_in("out"), ElementsAre("result.mha"));
    EXPECT_TRUE(contents_of(folder_ / "out/result.mha") == "earlier");
  }
}

}  // namespace
}  // namespace voxwarp::testing
