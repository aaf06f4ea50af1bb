#include "registration/series.h"

#include "jobs.h"

namespace voxwarp::testing {
namespace {

struct AlignedSeries {
  double spread_mm;
  Summary summary;
};

/// Six turned and shifted slices, registered by their components.
AlignedSeries align_slices(const EngineOptions& options, OptimizerKind optimizer = OptimizerKind::adaptive) {
  const testdata::PhantomSeries truth = testdata::make_series({{90, 80, 1}, testdata::Motion::rigid, 0}, 6);
  const SeriesInput series{truth.frame,
                           {6},
                           frames_of(truth.stacked, truth.frame),
                           box_mask(truth.frame, {{5, 5, 0}, {80, 70, 1}})};
  SeriesStage stage{linear_stage(LinearKind::euler, SimilarityKind::mean_squares, 60),
                    std::vector<SeriesLevel>(2, {{GroupMeasure::components}})};
  for (LevelOptions& level : stage.frame.levels) {
    level.descent.kind = optimizer;
    level.descent.new_samples = optimizer == OptimizerKind::adaptive;
  }
  EngineObserver observer;
  Timers timers;
  Engine engine(options, outline_series(series.grids(), {}, {&stage, 1}), observer, timers);
  const StackChain chain = engine.align_series(series, {}, {&stage, 1});
  return {truth.spread([&](std::int64_t frame, const std::vector<Point>& points) {
            return map_points(chain_at(chain, static_cast<double>(frame)), points);
          }),
          engine.summary()};
}

TEST(Series, IsAlignedByALineSearchToo) {
  EXPECT_LT(align_slices(on_cpu(), OptimizerKind::lbfgs).spread_mm, 0.2);
}

TEST(Series, OneHotVoxelMovesNoFrame) {
  const testdata::PhantomSeries truth =
      testdata::make_series({{70, 64, 1}, testdata::Motion::rigid, 0, false}, 6);
  truth.stacked->at(30, 33, 2) = 1e7F;
  const SeriesInput series{truth.frame, {6}, frames_of(truth.stacked, truth.frame)};
  EngineObserver observer;
  Timers timers;
  Engine engine(on_cpu(), {}, observer, timers);
  const StackChain chain = engine.align_series(series, {}, motion_preset(truth.frame, series.time));
  EXPECT_LT(truth.spread([&](std::int64_t frame, const std::vector<Point>& points) {
    return map_points(chain_at(chain, static_cast<double>(frame)), points);
  }),
            0.2);
}

using SeriesOnDevice = OnDevice;

TEST_F(SeriesOnDevice, StaysWithinItsPlanAndOutlivesTheDevice) {
  const AlignedSeries sound = align_slices(roomy());
  EXPECT_LT(sound.spread_mm, 0.1);
  EXPECT_THAT(sound.summary.fallbacks, IsEmpty());
  const std::int64_t planned = sound.summary.stages.at(0).levels.at(1).placed.plan.value().bytes;
  EXPECT_LE(sound.summary.device_counts.peak_bytes, planned);
  EXPECT_GE(sound.summary.device_counts.peak_bytes, planned * 3 / 4);

  EngineOptions small = roomy();
  small.device_memory = planned / 2;
  EngineOptions failing = roomy();
  failing.opencl.inject = [left = sound.summary.device_counts.commands.at(opencl::Command::launch) * 3 / 4](
                              opencl::Command command, std::int64_t) mutable {
    left -= command == opencl::Command::launch ? 1 : 0;
    return left <= 0 ? -5 : 0;
  };
  for (const EngineOptions& options : {small, failing}) {
    const AlignedSeries moved = align_slices(options);
    EXPECT_LT(moved.spread_mm, 0.1);
    EXPECT_FALSE(moved.summary.stages.at(0).levels.at(1).placed.on_device);
    EXPECT_FALSE(moved.summary.fallbacks.empty());
  }
}

}  // namespace
}  // namespace voxwarp::testing
