#include "cli/fixture.h"
#include "testdata/parameter_text.h"

namespace voxwarp::testing {
namespace {

using DeviceFlags = Program;

TEST_F(DeviceFlags, WithoutAPlatformTheCpuStandsInUnlessForbidden) {
  const std::string job = register_ + "-p short.txt ";
  EXPECT_THAT(fail(job + "--device opencl --no-fallback", 1, without_opencl()), HasSubstr("--no-fallback"));
  EXPECT_THAT(fail(job + "--no-fallback", 1, without_opencl()), HasSubstr("--no-fallback"));
  EXPECT_THAT(fail(job + "--no-fallback --dry-run", 1, without_opencl()), HasSubstr("--no-fallback"));
  EXPECT_FALSE(fs::exists(folder_ / "out"));

  EXPECT_EQ(succeed(job, without_opencl()).err, "");
  EXPECT_THAT(succeed(job + "--device opencl", without_opencl()).err, HasSubstr("runs on the CPU"));
  EXPECT_EQ(summary()["fallbacks"].size(), 1U);
  EXPECT_EQ(summary()["stages"][0]["device"], "cpu");
}

TEST_F(DeviceFlags, OverrideTheParameterFile) {
  folder_.write("device.txt", std::string(kShortStage) + "(OpenCLDeviceID \"99\")\n");
  succeed(register_ + "-p device.txt --device cpu --no-fallback");
  EXPECT_EQ(summary()["fallbacks"].size(), 0U);
  succeed(register_ + "-p device.txt");
  EXPECT_EQ(summary()["fallbacks"].size(), 1U);
}

TEST_F(DeviceFlags, ListDevicesAndSayWhatAutoTakes) {
  EXPECT_THAT(succeed("devices").out, HasSubstr("auto takes"));
  EXPECT_THAT(succeed("devices", without_opencl()).out,
              AllOf(HasSubstr("auto takes the CPU, because"), Not(HasSubstr("opencl:0"))));
}

TEST_F(DeviceFlags, SayWhyADriverDoesNotLoad) {
  fs::create_directory(folder_ / "vendors");
  folder_.write("vendors/gone.icd", "libabsent-opencl.so.7\n");
  const Conditions conditions{.environment = {"OCL_ICD_VENDORS=" + (folder_ / "vendors").string()}};
  const std::string said = succeed("devices", conditions).out;
  if (said.find("has no OpenCL") != std::string::npos) GTEST_SKIP() << "this build has no OpenCL";
  EXPECT_THAT(said, AllOf(HasSubstr("gone.icd names does not load"), HasSubstr("libabsent-opencl.so.7")));
}

TEST_F(DeviceFlags, TheNextDeviceTakesThePlaceOfOneThatCannotBuild) {
  // PoCL offers two devices, and this option breaks the programs of both.
  const Conditions broken{
      .environment = {"POCL_DEVICES=pthread basic", "POCL_EXTRA_BUILD_FLAGS=-Dfloat4=", "VOXWARP_CACHE="}};
  const std::string listed = succeed("devices", broken).out;
  if (listed.find("opencl:1, pthread") == std::string::npos &&
      listed.find("opencl:1, basic") == std::string::npos)
    GTEST_SKIP() << "PoCL is not the only platform";
  EXPECT_THAT(succeed(register_ + "-p short.txt --device opencl", broken).err,
              AllOf(HasSubstr("takes its place"), HasSubstr("CL_BUILD_PROGRAM_FAILURE"),
                    HasSubstr("runs on the CPU")));
}

/// Mesa's rusticl shares neither compiler nor runtime with PoCL, and runs on the CPU too.
TEST_F(DeviceFlags, ASecondRuntimeRegistersAndWarpsAsTheCpuDoes) {
  const Conditions rusticl{
      .environment = {"OCL_ICD_VENDORS=/etc/OpenCL/vendors/rusticl.icd", "RUSTICL_ENABLE=llvmpipe"}};
  if (succeed("devices", rusticl).out.find("rusticl, driver") == std::string::npos)
    GTEST_SKIP() << "rusticl is not installed";
  const std::string on_device = " --device opencl --no-fallback";
  // It takes over 10 microseconds a sample, so the stages are short.
  folder_.write("affine.txt", testdata::affine_parameters({.iterations = 16}, false));
  folder_.write("bspline.txt", testdata::bspline_parameters({.iterations = 16}));
  for (const std::string method : {"-p affine.txt -p bspline.txt", "--preset deformable"}) {
    succeed(register_ + method + " --device cpu");
    const double expected = landmark_error_mm("out/TransformParameters.1.txt");
    succeed(register_ + method + on_device, rusticl);
    EXPECT_NEAR(landmark_error_mm("out/TransformParameters.1.txt"), expected, 0.1) << method;
  }
  const std::string warp =
      "transform -tp out/TransformParameters.1.txt -in moving.mha --format mha --type float32 -out ";
  succeed(warp + "here --device cpu");
  succeed(warp + "there" + on_device, rusticl);
  const auto here = io::read_image(folder_ / "here/result.mha").image,
             there = io::read_image(folder_ / "there/result.mha").image;
  const auto voxels = [](const Image& image) {
    return Eigen::ArrayXf::Map(image.voxels.data(), image.grid.count());
  };
  EXPECT_LT((voxels(*here) - voxels(*there)).abs().mean(), 1e-4 * voxels(*here).abs().maxCoeff());
}

TEST_F(DeviceFlags, ReachADeviceAndCapItsMemory) {
  if (succeed("devices").out.find("opencl:0") == std::string::npos) GTEST_SKIP() << "no OpenCL device";
  // A cap that nothing fits spares the test from building programs.
  folder_.write("device.txt", std::string(kShortStage) + "(OpenCLDeviceID \"0\")\n");
  const std::string job = register_ + "-p device.txt ";
  EXPECT_THAT(succeed(job + "--dry-run").out, AllOf(HasSubstr("opencl:0"), HasSubstr("whole")));
  EXPECT_THAT(fail(job + "--device-memory 16K --no-fallback"), HasSubstr("16.0 KiB may be used"));
  succeed(job + "--device-memory 16K");
  EXPECT_EQ(summary()["opencl"]["index"], 0);
  EXPECT_EQ(summary()["stages"][0]["levels"][0]["plan"]["placement"], "cpu");
}

}  // namespace
}  // namespace voxwarp::testing
