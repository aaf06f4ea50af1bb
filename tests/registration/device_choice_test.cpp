// Which device a job gets, on invented machines.
#include "registration/device_choice.h"

#include "jobs.h"
#include "support/temporary_folder.h"

namespace voxwarp::testing {
namespace {

class ChooseDevice : public ::testing::Test {
 protected:
  using Want = DeviceRequest::Kind;
  using Devices = std::vector<opencl::DeviceInfo>;

  static opencl::DeviceInfo gpu(int index, std::int64_t gibibytes, int compute_units,
                                bool integrated = false) {
    return {.index = index,
            .name = "GPU " + std::to_string(index),
            .compute_units = compute_units,
            .limits = {.memory = gibibytes << 30, .unified_memory = integrated}};
  }

  /// The outline of the default preset for two 1 mm heads, and of one slice.
  static std::vector<Operation> preset_on(const Grid& grid) {
    return outline_preset(std::array{PairGrids{grid, grid}}, {}, {}).operations();
  }
  static std::vector<Operation> heads() { return preset_on({3, {181, 217, 181}}); }
  static std::vector<Operation> slices() { return preset_on({2, {181, 217, 1}}); }
  static std::vector<Operation> long_job() { return {{.core_seconds = 600, .gpu_seconds = 1}}; }

  /// -1 for the CPU.
  int chosen(const std::vector<Operation>& work, const DeviceRequest& request = {}) {
    const MachineProbe machine{
        [&] {
          return ++listings_, opencl::DeviceList{devices_, "no loader"};
        },
        [&] { return shows_gpu_; },
        [&](const auto&, const auto&, auto programs) { return cold_ && !programs.empty() ? 6 : 0; },
        CostModel(MeasuredCosts(cache_.path()), threads_)};
    const DeviceChoice choice = choose_device({.device = request}, work, history_, machine);
    reason_ = choice.reason;
    EXPECT_NE(reason_, "");
    return choice.device ? choice.device->index : -1;
  }

  /// As a run would.
  void measure(const opencl::DeviceInfo* device, const std::vector<Operation>& work, double seconds) const {
    CostModel(MeasuredCosts(cache_.path()), threads_).record_work(device, Workload::of(work), seconds);
  }

  Devices devices_{
      {.index = 0, .kind = opencl::DeviceKind::cpu, .compute_units = 128, .limits = {.memory = 1LL << 40}},
      gpu(1, 96, 96, true),
      gpu(2, 80, 46),
      gpu(3, 6, 128)};
  bool shows_gpu_ = true, cold_ = false;
  int threads_ = 4, listings_ = 0;
  DeviceHistory history_;
  TemporaryFolder cache_;
  std::string reason_;
};

TEST_F(ChooseDevice, PrefersTheGpuWithTheMostMemoryOfItsOwnWhateverItsComputeUnits) {
  EXPECT_EQ(chosen(heads()), 2);
  EXPECT_EQ(chosen({}, {Want::opencl}), 2);
}

TEST_F(ChooseDevice, TakesAnOpenclCpuOnlyWhenAsked) {
  devices_.resize(1);
  EXPECT_EQ(chosen(long_job()), -1);
  EXPECT_EQ(chosen(long_job(), {Want::opencl}), 0);
}

TEST_F(ChooseDevice, CountsAmongDevicesOfTheType) {
  EXPECT_EQ(chosen({}, {Want::opencl, DeviceType::any, 1}), 1);
  EXPECT_EQ(chosen({}, {Want::opencl, DeviceType::gpu, 2}), 3);
  EXPECT_EQ(chosen({}, {Want::opencl, DeviceType::gpu, 3}), -1);
  EXPECT_EQ(chosen({}, {Want::opencl, DeviceType::accelerator}), -1);
}

TEST_F(ChooseDevice, LoadsNoDriverUnlessTheAnswerDependsOnIt) {
  EXPECT_EQ(chosen(long_job(), {Want::cpu}), -1);
  EXPECT_EQ(chosen(slices()), -1);
  EXPECT_THAT(reason_, HasSubstr("too short"));
  shows_gpu_ = false;
  EXPECT_EQ(chosen(slices()), -1);
  EXPECT_EQ(reason_, "this machine shows no GPU");
  EXPECT_EQ(listings_, 0);
  EXPECT_EQ(chosen(long_job()), 2);
}

TEST_F(ChooseDevice, PassesOnWhyThereIsNone) {
  devices_.clear();
  EXPECT_EQ(chosen(long_job()), -1);
  EXPECT_EQ(reason_, "no loader");
}

TEST_F(ChooseDevice, CompilesOnlyForWorkThatRepaysIt) {
  cold_ = true;
  EXPECT_EQ(chosen(heads()), -1);
  EXPECT_THAT(reason_, HasSubstr("compiling"));
  // So do the calls that a context has had so far.
  for (int call = 0; call < 10; ++call) history_.forgone += Workload::of(heads());
  EXPECT_EQ(chosen(heads()), 2);
}

TEST_F(ChooseDevice, LeavesASmallGpuAloneBesideManyCores) {
  devices_ = {gpu(0, 2, 3)};
  threads_ = 64;
  EXPECT_EQ(chosen(long_job()), -1);
  threads_ = 1;
  EXPECT_EQ(chosen(long_job()), 0);
}

TEST_F(ChooseDevice, TakesAnIntegratedGpuOnlyOnceItWasMeasuredToWin) {
  devices_ = {gpu(0, 16, 96, true)};
  threads_ = 1;
  EXPECT_EQ(chosen(long_job()), -1);
  EXPECT_THAT(reason_, HasSubstr("integrated"));
  measure(devices_.data(), long_job(), 100);
  EXPECT_EQ(chosen(long_job()), 0);
  EXPECT_EQ(chosen({{.core_seconds = 0.3}}), -1);
}

TEST_F(ChooseDevice, BelievesWhatRunsHaveMeasuredOfBothSides) {
  measure(&devices_[2], heads(), 20);
  EXPECT_EQ(chosen(heads()), -1);
  measure(nullptr, heads(), 40);
  EXPECT_EQ(chosen(heads()), 2);
  cache_.write("costs.txt", "not a number\n");
  EXPECT_EQ(chosen(heads()), 2);
}

TEST_F(ChooseDevice, DoesNotHoldTheWaitsOfABatchsWorkersAgainstALoneRun) {
  threads_ = 1;
  measure(&devices_[2], heads(), 100);
  EXPECT_EQ(chosen(heads()), -1);
  threads_ = 4;
  EXPECT_EQ(chosen(heads()), 2);
}

TEST_F(ChooseDevice, JudgesANamedGpuAsAnyOther) {
  const auto automatic = [](int index) { return DeviceRequest{.index = index}; };
  EXPECT_EQ(chosen(long_job(), automatic(3)), 3);
  EXPECT_EQ(chosen(slices(), automatic(3)), -1);
  EXPECT_EQ(chosen(long_job(), automatic(1)), -1);
  EXPECT_EQ(chosen(long_job(), automatic(0)), -1);
  EXPECT_THAT(reason_, HasSubstr("not a GPU"));
}

TEST_F(ChooseDevice, PassesOverDevicesThatHaveFailed) {
  history_.retired[2] = "it could not build";
  EXPECT_EQ(chosen({}, {Want::opencl}), 3);
  EXPECT_EQ(chosen({}, {Want::opencl, DeviceType::any, 2}), -1);
  EXPECT_THAT(reason_, HasSubstr("it could not build"));
}

}  // namespace
}  // namespace voxwarp::testing
