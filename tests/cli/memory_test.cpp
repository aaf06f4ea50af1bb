#include <fmt/core.h>

#include <cmath>
#include <sstream>

#include "cli/fixture.h"

namespace voxwarp::testing {
namespace {

class Memory : public Program {
 protected:
  void SetUp() override {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    GTEST_SKIP() << "a sanitizer's own memory hides the program's";
#endif
  }

  /// A cube of bytes that are 0, apart from the first half of them if `filled`. Zeros take no disk.
  /// It has two headers, since one file would be read only once.
  void write_cube(std::int64_t side, bool filled) const {
    folder_.write("cube.mhd", fmt::format("ObjectType = Image\nNDims = 3\nDimSize = {0} {0} {0}\n"
                                          "ElementType = MET_UCHAR\nElementDataFile = cube.raw\n",
                                          side));
    folder_.write("twin.mhd", text_of("cube.mhd"));
    folder_.write("cube.raw", std::string(filled ? side * side * side / 2 : 0, 'x'));
    fs::resize_file(folder_ / "cube.raw", side * side * side);
  }

  /// The largest figure in a dry run's column of host memory.
  double predicted_bytes(const std::string& job) const {
    const std::string table = succeed(job + " --dry-run").out;
    std::istringstream rows(table.substr(table.find('\n', table.find("Host memory")) + 1));
    double largest = 0;
    for (std::string row; std::getline(rows, row);) {
      const Words words = words_of(row);
      const auto power = static_cast<double>(std::string("bKMG").find(words.back().front()));
      largest = std::max(largest, std::stod(words[words.size() - 2]) * std::pow(1024, power));
    }
    return largest;
  }

  const std::string cubes_ = "register -f cube.mhd -m twin.mhd -out out --device cpu -threads 2 ";
};

TEST_F(Memory, ADryRunReadsNoVoxelsAndWritesNothing) {
  write_cube(400, false);
  const Finished small = succeed(register_ + "-p short.txt --dry-run");
  const Finished large = succeed(cubes_ + "-p affine.txt -p bspline.txt --dry-run");
  EXPECT_THAT(large.out,
              AllOf(HasSubstr("stage 0, level 0"), HasSubstr("stage 1, level 3"), HasSubstr("result.1.mha")));
  EXPECT_LT(large.peak_bytes - small.peak_bytes, 30 << 20);
  EXPECT_FALSE(fs::exists(folder_ / "out"));
}

TEST_F(Memory, AJobPastTheLimitIsRefusedWithItsFigure) {
  write_cube(1024, false);
  EXPECT_THAT(fail(cubes_ + "-p short.txt", 1, {.limits = {{RLIMIT_AS, rlim_t{2} << 30}}}),
              ::testing::ContainsRegex("needs 16\\.. GiB .* 2\\.0 GiB is available"));
  EXPECT_FALSE(fs::exists(folder_ / "out"));
}

TEST_F(Memory, ThePredictionCoversThePeakAndIsNotFarAboveIt) {
  write_cube(24, true);
  const auto baseline = static_cast<double>(succeed(cubes_ + "-p short.txt").peak_bytes);
  // Thread stacks, and huge pages that an array fills only in part.
  constexpr double kRounding = 8 << 20;
  // A result is allowed pieces of the widest pixel type, and a copy of the image for its coefficients.
  constexpr double kSlabs = 72 << 20;
  write_cube(200, true);
  const auto pyramids = [](const char* kind) {
    return fmt::format(
        "(FixedImagePyramid \"Fixed{0}ImagePyramid\")\n(MovingImagePyramid \"Moving{0}ImagePyramid\")\n",
        kind);
  };
  const std::string no_result = "(WriteResultImage \"false\")\n";
  const std::vector<std::pair<std::string, std::string>> jobs{
      {pyramids("Smoothing") + "(BSplineInterpolationOrder 3)\n", ""},
      {pyramids("Recursive"), ""},
      {pyramids("Recursive") + "(CompressResultImage \"true\")\n(ResultImagePixelType \"double\")\n", ""},
      {pyramids("Generic") + no_result, ""},
      {pyramids("Shrinking") + no_result, " -fMask cube.mhd -mMask cube.mhd"}};
  for (const auto& job : jobs) {
    SCOPED_TRACE(job.first + job.second);
    folder_.write("job.txt", kShortStage + job.first);
    const std::string line = cubes_ + "-p job.txt" + job.second;
    const double predicted = predicted_bytes(line);
    const double measured = static_cast<double>(succeed(line).peak_bytes) - baseline;
    EXPECT_LE(measured, predicted + kRounding);
    if (!job.second.empty()) continue;  // How many masks are being read at once depends on the threads.
    EXPECT_LT(predicted, 1.1 * measured + (job.first.ends_with(no_result) ? kRounding : kSlabs));
  }
}

TEST_F(Memory, AFileNamedTwiceIsHeldOnce) {
  write_cube(200, true);
  folder_.write("job.txt", kShortStage + std::string("(WriteResultImage false)\n"));
  EXPECT_LT(
      succeed("register -f cube.mhd -m ./cube.mhd -p job.txt -out out --device cpu -threads 2").peak_bytes,
      succeed(cubes_ + "-p job.txt").peak_bytes - (24 << 20));
}

TEST_F(Memory, TheTransformsOfIterationsAreNotHeld) {
  // 100 iterations of 20,000 parameters would take 16 MB.
  const auto peak_after = [&](int iterations) {
    folder_.write("job.txt", fmt::format(R"text((Transform BSplineTransform)
(Metric AdvancedMattesMutualInformation)
(Optimizer StandardGradientDescent)
(ImageSampler RandomCoordinate)
(NumberOfResolutions 1)
(FinalGridSpacingInPhysicalUnits 2)
(WriteResultImageAfterEachIteration true)
(MaximumNumberOfIterations {})
)text",
                                         iterations));
    return succeed(register_ + "-p job.txt --device cpu").peak_bytes;
  };
  EXPECT_LT(peak_after(100), peak_after(2) + (8 << 20));
}

}  // namespace
}  // namespace voxwarp::testing
