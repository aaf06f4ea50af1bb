// What is decided and recorded without a device: its choice, host memory, timers and the pace of launches.
#include "jobs.h"
#include "opencl/pace.h"
#include "registration/device_choice.h"

namespace voxwarp::testing {
namespace {

using Want = DeviceRequest::Kind;

opencl::DeviceList workstation() {
  return {{{.index = 0, .kind = opencl::DeviceKind::cpu, .compute_units = 128},
           {.index = 1, .compute_units = 96, .limits = {.unified_memory = true}},
           {.index = 2, .compute_units = 40},
           {.index = 3, .compute_units = 20}}};
}

int chosen_index(const DeviceRequest& request, const opencl::DeviceList& list = workstation()) {
  const DeviceChoice choice = choose_device(request, 100, [&] { return list; });
  EXPECT_NE(choice.reason, "");
  return choice.device ? choice.device->index : -1;
}

TEST(ChooseDevice, PrefersTheLargestGpuWithItsOwnMemory) {
  EXPECT_EQ(chosen_index({}), 2);
  EXPECT_EQ(chosen_index({Want::opencl}), 2);
}

TEST(ChooseDevice, TakesAnOpenclCpuOnlyWhenAsked) {
  const opencl::DeviceList only_cpu{{workstation().devices[0]}};
  EXPECT_EQ(chosen_index({}, only_cpu), -1);
  EXPECT_EQ(chosen_index({Want::opencl}, only_cpu), 0);
}

TEST(ChooseDevice, CountsAmongDevicesOfTheType) {
  EXPECT_EQ(chosen_index({Want::opencl, DeviceType::any, 1}), 1);
  EXPECT_EQ(chosen_index({Want::opencl, DeviceType::gpu, 2}), 3);
  EXPECT_EQ(chosen_index({Want::opencl, DeviceType::gpu, 3}), -1);
  EXPECT_EQ(chosen_index({Want::opencl, DeviceType::accelerator}), -1);
}

TEST(ChooseDevice, LoadsNoDriverUnlessTheAnswerDependsOnIt) {
  const auto never = [] {
    ADD_FAILURE() << "the devices were listed";
    return workstation();
  };
  EXPECT_FALSE(choose_device({Want::cpu}, 100, never).device);
  EXPECT_THAT(choose_device({}, kSecondsToRepayGpu / 2, never).reason, HasSubstr("too short"));
  EXPECT_TRUE(choose_device({Want::opencl}, 0, workstation).device);
}

TEST(ChooseDevice, PassesOnWhyThereIsNone) {
  EXPECT_EQ(choose_device({}, 100, [] { return opencl::DeviceList{{}, "no loader"}; }).reason, "no loader");
}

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

TEST(LaunchPace, KeepsLaunchesWorthTheirOverheadAfterAStall) {
  opencl::Pace pace;
  launch_many(pace, 5, 1e-9, 100);
  EXPECT_EQ(pace.work(), opencl::Pace::kFirstWork / 16);
}

}  // namespace
}  // namespace voxwarp::testing
