#include "jobs.h"
#include "support/temporary_folder.h"

namespace voxwarp::testing {
namespace {

class Devices : public OnDevice {
 protected:
  testdata::Phantom phantom_ = testdata::make_phantom({.size = {101, 97, 1}, .other_contrast = false});
};

TEST_F(Devices, ReplayAnIterationWithoutAllocatingWritingOrWaiting) {
  using opencl::Command;
  constexpr int kMore = 100;
  for (const bool spline : {false, true}) {
    const auto commands = [&](int iterations) {
      const StageOptions stage =
          spline ? spline_stage(SimilarityKind::mutual_information, iterations)
                 : linear_stage(LinearKind::affine, SimilarityKind::mean_squares, iterations);
      return align(pair_of(phantom_), {stage}, roomy()).summary.device_counts.commands;
    };
    std::map<Command, std::int64_t> more = commands(10 + kMore / 2);
    for (const auto& counted : commands(10)) more[counted.first] -= counted.second;
    EXPECT_EQ(more[Command::build], 0);
    EXPECT_EQ(more[Command::allocate], 0);
    EXPECT_EQ(more[Command::write], 0);
    EXPECT_GE(more[Command::launch], kMore);
    EXPECT_LE(more[Command::launch], 4 * kMore + kMore / 5);
    // Checkpoints come by the clock, so a few more may.
    EXPECT_LT(more[Command::read] + more[Command::finish], kMore / 5);
  }
}

TEST_F(Devices, WorkInSmallGroups) {
  StageOptions stage = linear_stage(LinearKind::affine, SimilarityKind::mean_squares, 30);
  stage.fixed_pyramids[0] = stage.moving_pyramids[0] = {PyramidKind::shrinking, {{1, 1, 1}, {1, 1, 1}}};
  for (LevelOptions& level : stage.levels) level.descent.new_samples = false;
  EngineOptions options = roomy();
  options.allow_fallback = false;
  options.opencl.limits->work_group = 24;
  ASSERT_EQ(options.opencl.limits->group_size(), 16);
  const auto landmarks = [&](const EngineOptions& where) {
    return map_points(align(pair_of(phantom_), {stage}, where).chain, phantom_.fixed_points);
  };
  EXPECT_LT(testdata::mean_distance(landmarks(options), landmarks(on_cpu())), 0.005);
}

TEST_F(Devices, ReuseASoundCachedProgramAndRebuildADamagedOne) {
  const TemporaryFolder folder;
  EngineOptions options = roomy();
  options.opencl.cache_folder = folder.path();
  const WarpJob job = bent_warp({9, 8, 7}, ResampleOutput::displacement);
  const std::vector<std::byte> expected = warp(job, roomy()).bytes;
  const auto compiled = [&] {
    const Warped warped = warp(job, options);
    EXPECT_TRUE(warped.summary.outputs[0].on_device);
    EXPECT_TRUE(warped.bytes == expected);
    return warped.summary.device_counts.programs_compiled;
  };
  ASSERT_EQ(compiled(), 1);
  EXPECT_EQ(compiled(), 0);

  const std::string name = std::filesystem::directory_iterator(folder.path())->path().filename();
  std::string bytes = contents_of(folder / name);
  bytes[bytes.size() / 2] ^= 1;
  folder.write(name, bytes);
  EXPECT_EQ(compiled(), 1);
  EXPECT_EQ(compiled(), 0);
}

}  // namespace
}  // namespace voxwarp::testing
