#include "cli/fixture.h"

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
