// A failing device may change how long a job takes, but never whether it finishes.
#include <sys/wait.h>
#include <unistd.h>

#include <set>

#include "jobs.h"

namespace voxwarp::testing {
namespace {

using opencl::Command;

constexpr int kAllocationFailure = -4;
constexpr int kOutOfResources = -5;
constexpr std::array kEveryCommand{Command::open,   Command::build, Command::allocate, Command::write,
                                   Command::launch, Command::read,  Command::finish};

class Recovery : public OnDevice {
 protected:
  /// Other programs hold all but `bytes`, which shows only when a buffer is first used.
  static EngineOptions busy(std::int64_t bytes) {
    EngineOptions options = roomy();
    options.opencl.inject = [bytes](Command command, std::int64_t held) {
      return held > bytes && (command == Command::write || command == Command::launch) ? kAllocationFailure
                                                                                       : 0;
    };
    return options;
  }

  /// Every command fails from the `number`th of one kind on.
  static EngineOptions lost_at(Command kind, std::int64_t number) {
    EngineOptions options = roomy();
    options.opencl.inject = [kind, number](Command command, std::int64_t) mutable {
      if (command == kind) --number;
      return number <= 0 ? kOutOfResources : 0;
    };
    return options;
  }

  /// Calls `run` with a loss at the first, a middle and the last command of each kind. How many commands a
  /// run has depends on its timing, so a loss that never came is tried again one command earlier.
  template <class Run>
  static void sweep(const Summary& sound, Run run) {
    for (const Command kind : kEveryCommand) {
      // A device that shares the host's memory may need no command of some kind.
      if (!sound.device_counts.commands.contains(kind)) continue;
      const std::int64_t count = sound.device_counts.commands.at(kind);
      for (std::int64_t number : std::set<std::int64_t>{1, (count + 1) / 2, count}) {
        SCOPED_TRACE(::testing::Message() << "command " << static_cast<int>(kind) << ", number " << number);
        Summary summary = run(lost_at(kind, number));
        while (kind != Command::open && summary.device_counts.commands[kind] < number) {
          number = summary.device_counts.commands[kind];
          summary = run(lost_at(kind, number));
        }
        ASSERT_EQ(summary.fallbacks.size(), 1U);
        EXPECT_THAT(summary.fallbacks[0].reason, HasSubstr("CL_OUT_OF_RESOURCES"));
      }
    }
  }

  testdata::Phantom phantom_ = testdata::make_phantom({.size = {101, 97, 1}, .other_contrast = false});
  std::vector<StageOptions> stages_{linear_stage(LinearKind::affine, SimilarityKind::mean_squares, 30)};
};

TEST_F(Recovery, ABusyDeviceWarpsInTiles) {
  const WarpJob job = bent_warp({71, 59, 53});
  const Warped warped = warp(job, busy(800 << 10));
  ASSERT_FALSE(warped.summary.budget_cuts.empty());
  EXPECT_THAT(warped.summary.budget_cuts[0].reason, HasSubstr("CL_MEM_OBJECT_ALLOCATION_FAILURE"));
  EXPECT_TRUE(warped.summary.outputs[0].on_device);
  EXPECT_TRUE(warped.bytes == warp(job, roomy()).bytes);
}

TEST_F(Recovery, ADeviceThatRefusesABufferButStillRespondsIsKept) {
  EngineOptions options = roomy();
  options.opencl.inject = [](Command command, std::int64_t held) {
    return command == Command::allocate && held > 800 << 10 ? kOutOfResources : 0;
  };
  const Summary summary = warp(bent_warp({71, 59, 53}), options).summary;
  EXPECT_FALSE(summary.budget_cuts.empty());
  EXPECT_TRUE(summary.outputs[0].on_device);
}

TEST_F(Recovery, ADeviceThatRefusesLaunchesForWantOfMemoryButStillRespondsIsKept) {
  EngineOptions options = roomy();
  options.allow_fallback = false;
  options.opencl.inject = [](Command command, std::int64_t held) {
    return (command == Command::launch || command == Command::write) && held > 800 << 10 ? kOutOfResources
                                                                                         : 0;
  };
  const WarpJob job = bent_warp({71, 59, 53});
  const Warped warped = warp(job, options);
  EXPECT_FALSE(warped.summary.budget_cuts.empty());
  EXPECT_TRUE(warped.bytes == warp(job, roomy()).bytes);
}

TEST_F(Recovery, ALaunchThatFailsOnlyInItsEventIsNoticed) {
  const WarpJob job = bent_warp({37, 29, 23});
  const Warped sound = warp(job, roomy());
  const Aligned aligned = align(pair_of(phantom_), stages_, roomy());
  const auto dropping = [](std::int64_t number) {
    EngineOptions options = roomy();
    options.opencl.fail_quietly = [number]() mutable { return --number == 0 ? kOutOfResources : 0; };
    return options;
  };
  const auto expect_reported = [](const Summary& summary) {
    ASSERT_EQ(summary.fallbacks.size(), 1U);
    EXPECT_THAT(summary.fallbacks[0].reason, HasSubstr("CL_OUT_OF_RESOURCES while launching"));
  };
  for (const std::int64_t number : {1, 2, 4}) {
    const Warped warped = warp(job, dropping(number));
    expect_reported(warped.summary);
    EXPECT_LT(largest_error(widened(warped.as<float>()), widened(sound.as<float>())), 0.01);
    const Aligned again = align(pair_of(phantom_), stages_, dropping(50 * number + 1));
    expect_reported(again.summary);
    EXPECT_LT(testdata::mean_distance(map_points(again.chain, phantom_.fixed_points),
                                      map_points(aligned.chain, phantom_.fixed_points)),
              0.005);
  }
}

TEST_F(Recovery, ADeviceThatWasLostIsNotOpenedAgain) {
  EngineOptions options = roomy();
  int opened = 0;
  bool lost = false;
  options.opencl.inject = [&](Command command, std::int64_t) {
    opened += command == Command::open ? 1 : 0;
    lost = command != Command::open && (lost || command == Command::launch);
    return lost ? kOutOfResources : 0;
  };
  EngineObserver observer;
  Timers timers;
  Engine engine(options, {}, observer, timers);
  const WarpJob job = bent_warp({9, 8, 7});
  engine.field_of(job.chain, job.grid);
  engine.restart(options.device, {}, observer, timers);
  EXPECT_EQ(opened, 1);
  ASSERT_EQ(engine.summary().fallbacks.size(), 1U);
  EXPECT_THAT(engine.summary().fallbacks[0].reason, HasSubstr("has failed before"));
}

TEST_F(Recovery, AForkedProcessLeavesItsParentsDeviceAlone) {
  EngineObserver observer;
  Timers timers;
  const EngineOptions options = roomy();
  Engine engine(options, {}, observer, timers);
  const WarpJob job = bent_warp({9, 8, 7});
  const float expected = engine.field_of(job.chain, job.grid)->vectors[99][0];
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    engine.restart(options.device, {}, observer, timers);
    const float found = engine.field_of(job.chain, job.grid)->vectors[99][0];
    _exit(std::abs(found - expected) < 1e-4 && engine.summary().fallbacks.size() == 1 ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(engine.field_of(job.chain, job.grid)->vectors[99][0], expected);
}

TEST_F(Recovery, ABusyDeviceRegistersToTheSameDigits) {
  const ImagePair images = pair_of(testdata::make_phantom({.size = {700, 700, 1}, .other_contrast = false}));
  const Aligned alone = align(images, stages_, roomy());
  const Aligned crowded = align(images, stages_, busy(alone.summary.device_counts.peak_bytes * 3 / 4));
  EXPECT_FALSE(crowded.summary.budget_cuts.empty());
  EXPECT_TRUE(crowded.summary.fallbacks.empty());
  EXPECT_EQ(crowded.chain[0].parameters(), alone.chain[0].parameters());
}

TEST_F(Recovery, AFullDeviceLeavesTheJobToTheCpu) {
  const Aligned aligned = align(pair_of(phantom_), stages_, busy(0));
  ASSERT_FALSE(aligned.summary.fallbacks.empty());
  EXPECT_THAT(aligned.summary.fallbacks[0].reason, HasSubstr("CL_MEM_OBJECT_ALLOCATION_FAILURE"));
  EXPECT_EQ(aligned.chain[0].parameters(), align(pair_of(phantom_), stages_).chain[0].parameters());
}

TEST_F(Recovery, ARegistrationSurvivesALossAtAnyCommand) {
  const Aligned sound = align(pair_of(phantom_), stages_, roomy());
  ASSERT_TRUE(sound.summary.fallbacks.empty());
  const auto distance_mm = [&](const Aligned& other) {
    return testdata::mean_distance(map_points(other.chain, phantom_.fixed_points),
                                   map_points(sound.chain, phantom_.fixed_points));
  };
  std::vector<StageOptions> reseeded = stages_;
  ++reseeded[0].seed;
  const double by_other_samples = distance_mm(align(pair_of(phantom_), reseeded));
  sweep(sound.summary, [&](const EngineOptions& options) {
    const Aligned aligned = align(pair_of(phantom_), stages_, options);
    EXPECT_LT(distance_mm(aligned), std::min(0.005, by_other_samples / 10));
    EXPECT_EQ(aligned.observed_warnings.size(), aligned.summary.fallbacks.size());
    EXPECT_EQ(aligned.summary.stages[0].levels[1].iterations, 30);
    return aligned.summary;
  });
}

TEST_F(Recovery, AWarpSurvivesALossAtAnyCommand) {
  const WarpJob job = bent_warp({37, 29, 23});
  const Warped sound = warp(job, roomy());
  sweep(sound.summary, [&](const EngineOptions& options) {
    const Warped warped = warp(job, options);
    // Of a range of 100, which noise crosses within one voxel.
    EXPECT_LT(largest_error(widened(warped.as<float>()), widened(sound.as<float>())), 0.01);
    return warped.summary;
  });
}

TEST_F(Recovery, ALossIsAnErrorWithoutFallback) {
  EngineOptions options = lost_at(Command::launch, 20);
  options.allow_fallback = false;
  EXPECT_THAT(
      [&] { align(pair_of(phantom_), stages_, options); },
      ThrowsMessage<DeviceError>(AllOf(HasSubstr("--no-fallback"), HasSubstr("CL_OUT_OF_RESOURCES"))));
}

}  // namespace
}  // namespace voxwarp::testing
