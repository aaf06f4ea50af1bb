// What is decided and recorded without a device: host memory, timers and the pace of launches.
#include "jobs.h"
#include "opencl/pace.h"

namespace voxwarp::testing {
namespace {

TEST(HostMemory, RefusesWithTheLargestOperationAndItsFigure) {
  const std::vector<Operation> operations{{.name = "small", .host_bytes = 1 << 20},
                                          {.name = "large", .host_bytes = 3 << 20}};
  EXPECT_NO_THROW(check_host_memory(operations, 3 << 20));
  EXPECT_NO_THROW(check_host_memory({}, 0));
  EXPECT_THAT(
      [&] { check_host_memory(operations, 2 << 20); },
      ThrowsMessage<InputError>(AllOf(HasSubstr("3.0 MiB"), HasSubstr("large"), HasSubstr("2.0 MiB"))));
}

TEST(NestedTimers, MergeByNameAndAddUpLeaves) {
  Timers timers;
  for (const char* stage : {"first", "second", "first"}) {
    const Timers::Scope outer(timers, stage);
    { const Timers::Scope inner(timers, "work"); }
    const Timers::Scope inner(timers, "rest");
  }
  const std::vector<Timers::Entry>& stages = timers.entries();
  ASSERT_EQ(stages.size(), 2U);
  ASSERT_EQ(stages[0].children.size(), 2U);
  const std::vector<Timers::Entry> phases = timers.phases();
  ASSERT_EQ(phases.size(), 2U);
  EXPECT_EQ(phases[0].name, "work");
  EXPECT_DOUBLE_EQ(phases[1].seconds, stages[0].children[1].seconds + stages[1].children[1].seconds);
}

/// Returns the longest launch.
double launch_many(opencl::Pace& pace, int launches, double seconds_each, double overhead = 0) {
  double longest = 0;
  for (int launch = 0; launch < launches; ++launch) {
    const double seconds = overhead + pace.work() * seconds_each;
    longest = std::max(longest, seconds);
    pace.record(pace.work(), seconds);
  }
  return longest;
}

TEST(LaunchPace, IgnoresTheFirstLaunchAndThenAtMostDoubles) {
  opencl::Pace pace;
  pace.record(pace.work(), 5);
  EXPECT_EQ(pace.work(), opencl::Pace::kFirstWork);
  pace.record(pace.work(), 0);
  EXPECT_EQ(pace.work(), 2 * opencl::Pace::kFirstWork);
}

TEST(LaunchPace, SettlesAtItsTargetOnFastAndSlowDevices) {
  for (const double seconds_each : {1e-11, 1e-9, 1e-7}) {
    opencl::Pace pace;
    EXPECT_LT(launch_many(pace, 200, seconds_each, 2e-5), 1.01 * opencl::Pace::kTargetSeconds);
    EXPECT_NEAR(pace.work() * seconds_each / opencl::Pace::kTargetSeconds, 1, 0.05) << seconds_each;
  }
}

TEST(LaunchPace, ShrinksAtOnceAndRemembersThroughCheapLaunches) {
  opencl::Pace pace;
  launch_many(pace, 30, 1e-9);
  launch_many(pace, 1, 1e-8);
  EXPECT_NEAR(pace.seconds_for(pace.work()), opencl::Pace::kTargetSeconds, 1e-9);
  launch_many(pace, 10, 1e-9);
  EXPECT_LT(launch_many(pace, 1, 1e-8), 2 * opencl::Pace::kTargetSeconds);
}

TEST(LaunchPace, GrowsAgainWhereEveryLaunchWaitsForOtherPrograms) {
  opencl::Pace pace;
  constexpr double kWait = 0.04, kSecondsEach = 1e-8;
  EXPECT_LT(launch_many(pace, 60, kSecondsEach, kWait), 0.25);
  EXPECT_GT(pace.work() * kSecondsEach, kWait);
}

TEST(LaunchPace, KeepsLaunchesWorthTheirOverheadAfterAStall) {
  opencl::Pace pace;
  launch_many(pace, 5, 1e-9, 100);
  EXPECT_EQ(pace.work(), opencl::Pace::kFirstWork / 16);
}

}  // namespace
}  // namespace voxwarp::testing
