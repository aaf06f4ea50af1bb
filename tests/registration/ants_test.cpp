#include "registration/ants.h"

#include <numeric>

#include "ants/intensities.h"
#include "ants/level.h"
#include "jobs.h"
#include "reference/raster.h"

namespace voxwarp::testing {
namespace {

struct AntsRun : EngineObserver {
  AntsRun(const ImagePair& pair, const std::vector<AntsStage>& stages,
          const EngineOptions& options = on_cpu(), const Chain& initial = {})
      : chain(initial) {
    Timers timers;
    Engine engine(options, {}, *this, timers);
    links = run_ants_stages({&pair, 1}, initial, stages, engine.context());
    for (const InvertibleLink& link : links) chain.insert(chain.begin(), link.forward);
    summary = engine.summary();
  }

  Detail level_started(LevelId /*level*/) override { return Detail::rows; }
  void iterated(LevelId /*level*/, std::span<const IterationRow> given, const Link* /*reached*/) override {
    rows.insert(rows.end(), given.begin(), given.end());
  }

  std::vector<InvertibleLink> links;
  Chain chain;
  Summary summary;
  std::vector<IterationRow> rows;
};

AntsStage ants_stage(AntsModel model, AntsMeasure measure) {
  return {.model = model,
          .step = 0.2,
          .metrics = {{.measure = measure, .radius = 3}},
          .levels = {{60, 4, 2}, {40, 2, 1}, {15, 1, 0}}};
}

testdata::Phantom ants_phantom(testdata::Motion motion, double bend_mm = 0, bool other_contrast = false) {
  return testdata::make_phantom({{100, 96, 1}, motion, bend_mm, other_contrast});
}

TEST(AntsStages, RecoverEachLinearModelByEachMetric) {
  using enum AntsMeasure;
  using testdata::Motion;
  for (const auto& [model, motion] : {std::pair(AntsModel::translation, Motion::shift),
                                      {AntsModel::rigid, Motion::rigid},
                                      {AntsModel::similarity, Motion::rigid},
                                      {AntsModel::affine, Motion::affine}}) {
    for (const AntsMeasure measure : {mattes, local_correlation, mean_squares, global_correlation}) {
      const testdata::Phantom phantom = ants_phantom(motion, 0, measure == mattes);
      AntsStage stage = ants_stage(model, measure);
      stage.levels.front().iterations = 300;
      EXPECT_LT(error_mm(phantom, AntsRun(pair_of(phantom), {stage}).chain), 0.5)
          << "model " << static_cast<int>(model) << ", measure " << static_cast<int>(measure);
    }
  }
}

TEST(AntsStages, RecoverAnAffineIn3DFromEachSamplerAndRepeatIt) {
  const testdata::Phantom phantom = testdata::make_phantom({{48, 52, 44}, testdata::Motion::affine, 0});
  for (const AntsSampler sampler : {AntsSampler::regular, AntsSampler::random}) {
    std::vector stages{ants_stage(AntsModel::rigid, AntsMeasure::mattes),
                       ants_stage(AntsModel::affine, AntsMeasure::mattes)};
    for (AntsStage& stage : stages) std::tie(stage.sampler, stage.sampled_share) = std::pair(sampler, 0.25);
    const Chain found = AntsRun(pair_of(phantom), stages).chain;
    EXPECT_LT(error_mm(phantom, found), 1);
    with_threads(1, [&] {
      EXPECT_EQ(AntsRun(pair_of(phantom), stages).chain.front().parameters(), found.front().parameters());
    });
    stages.back().seed = 2;
    EXPECT_NE(AntsRun(pair_of(phantom), stages).chain.front().parameters(), found.front().parameters());
  }
}

TEST(AntsStages, LeaveARestrictedParameterAlone) {
  AntsStage stage = ants_stage(AntsModel::rigid, AntsMeasure::mean_squares);
  stage.restriction = {0, 1, 0};
  const Chain found = AntsRun(pair_of(ants_phantom(testdata::Motion::rigid)), {stage}).chain;
  EXPECT_THAT(found.front().parameters(), ElementsAre(0, ::testing::Ne(0), 0));
}

TEST(AntsStages, UndoABendAndGiveItsInverse) {
  const testdata::Phantom phantom = ants_phantom(testdata::Motion::affine, 3);
  const AntsStage affine = ants_stage(AntsModel::affine, AntsMeasure::mattes);
  const double before = error_mm(phantom, AntsRun(pair_of(phantom), {affine}).chain);
  for (const AntsModel model : {AntsModel::syn, AntsModel::bspline_syn}) {
    AntsStage stage = ants_stage(model, AntsMeasure::local_correlation);
    stage.update_mesh = {60};
    stage.update_variance = 6;
    const AntsRun run(pair_of(phantom), {affine, stage});
    EXPECT_LT(error_mm(phantom, run.chain), before / 3);
    const std::vector<Point> back =
        map_points({run.links[1].forward, run.links[1].inverse}, phantom.fixed_points);
    EXPECT_LT(testdata::mean_distance(back, phantom.fixed_points), 0.05);
  }
}

TEST(AntsStages, GoOnFromAFieldAndEndOnTheLastLevelsGrid) {
  const testdata::Phantom phantom = ants_phantom(testdata::Motion::none, 4);
  AntsStage coarse = ants_stage(AntsModel::syn, AntsMeasure::local_correlation), fine = coarse;
  coarse.levels = {{6, 4, 2}};
  fine.levels = {{40, 2, 1}, {0, 2, 0}};
  const AntsRun run(pair_of(phantom), {coarse, fine});
  EXPECT_EQ(std::get<FieldLink>(run.links[1].inverse.shape).field->grid.size, (Index3{50, 48, 1}));
  EXPECT_LT(error_mm(phantom, run.chain), error_mm(phantom, {run.links[0].forward}) / 1.5);
}

TEST(AntsStages, EndALevelWhenTheMetricStopsFalling) {
  AntsStage stage = ants_stage(AntsModel::translation, AntsMeasure::mean_squares);
  stage.levels = {{1000, 2, 1}};
  stage.window = 5;
  const AntsRun run(pair_of(ants_phantom(testdata::Motion::shift)), {stage});
  ASSERT_THAT(run.rows.size(), AllOf(::testing::Gt(5), ::testing::Lt(100)));
  EXPECT_EQ(run.rows[3].convergence, std::numeric_limits<double>::max());
  EXPECT_THAT(run.rows[4].convergence, AllOf(::testing::Ge(stage.threshold), ::testing::Lt(1)));
  EXPECT_EQ(run.summary.stages[0].levels[0].iterations, std::ssize(run.rows));
}

TEST(AntsStages, MeasureConvergenceByTheEndsOfAOneCellSpline) {
  ants::ConvergenceWindow window(3);
  for (const double value : {-1, -2, -3}) window.add(value);
  // The middle value cancels, the weights sum to 1.25, and the sizes of all values to 10.
  EXPECT_NEAR(window.add(-4), (-2.0 + 4.0) / 1.25 / 10, 1e-12);
  EXPECT_LT(window.add(-1), 0);
}

TEST(AntsStages, ShrinkEachAxisTowardsTheFinestOnesSpacing) {
  const Grid fixed{.size = {100, 60, 31}, .spacing = {2.7, 2.7, 2.5}, .origin = {Vec3(5, 6, 7)}};
  const Grid level = ants::LevelGrid(fixed, 8).voxels;
  EXPECT_EQ(level.size, (Index3{14, 8, 3}));
  EXPECT_TRUE(level.spacing.isApprox(Vec3(18.9, 18.9, 20)));
  EXPECT_TRUE(level.centre().mm.isApprox(fixed.centre().mm));
}

TEST(AntsStages, WinsorizeAndMatchHistograms) {
  const Grid grid{.dimension = 2, .size = {400, 250, 1}};
  Image ramp(grid);
  std::iota(ramp.voxels.span().begin(), ramp.voxels.span().end(), -20000.0F);
  const ImagePtr clamped = ants::winsorized(ramp, {0.1, 0.6});
  EXPECT_EQ(clamped->voxels[9900], 0);
  EXPECT_NEAR(clamped->voxels[35000], 0.5, 1e-3);
  EXPECT_EQ(clamped->voxels[60100], 1);

  // Above its mean, the ramp gets the reference's quantiles above that one's.
  ants::match_histogram(ramp, *ants::winsorized(ramp, {0, 1}));
  for (const int at : {0, 20000, 50000, 77000, 99999}) EXPECT_NEAR(ramp.voxels[at], at / 1e5, 1e-3);
}

TEST(AntsStages, FindCentresOfMassAmongNegativeValues) {
  const Grid grid{.size = {20, 10, 10}};
  const std::shared_ptr<Image> bright = constant_image(grid, 0), cancelling = constant_image(grid, -1);
  bright->at(3, 4, 5) = 1;
  cancelling->at(15, 2, 7) = 2000;
  EXPECT_TRUE(centres_of_mass(*bright, *bright)[0].mm.isApprox(Vec3(3, 4, 5)));
  EXPECT_TRUE(centres_of_mass(*bright, *cancelling)[1].mm.isApprox(Vec3(15, 2, 7)));
}

TEST(AntsStages, RefuseWhatMakesNoSense) {
  const testdata::Phantom phantom = ants_phantom(testdata::Motion::none);
  const auto expect_refusal = [&](const AntsStage& stage, const char* text) {
    EXPECT_THAT([&] { AntsRun(pair_of(phantom), {stage}); }, ThrowsMessage<InputError>(HasSubstr(text)));
  };
  expect_refusal({.metrics = {{.pair = 1}}}, "one of the 1 pairs");
  expect_refusal({.metrics = {{.bins = 4}}}, "bins");
  expect_refusal({.levels = {{5, 0, 1}}}, "shrink");
  expect_refusal({.sampler = AntsSampler::random, .sampled_share = 0}, "share");
  expect_refusal({.restriction = {1, 0}}, "restriction of 6");
  expect_refusal({.winsorize = {0.5, 0.5}}, "quantiles");
  const Chain away{{affine_link({.offset = Vec3(1000, 0, 0)}, 2)}};
  EXPECT_THAT([&] { AntsRun(pair_of(phantom), {{}}, on_cpu(), away); },
              ThrowsMessage<RegistrationError>(HasSubstr("overlap")));
}

class AntsOnDevice : public OnDevice {
 protected:
  AntsOnDevice() {
    stages_[0].sampler = AntsSampler::regular;
    stages_[0].sampled_share = 0.5;
    stages_[1].update_mesh = {60};
    stages_[2].metrics.push_back({AntsMeasure::mattes});
    stages_[2].total_variance = 0.1;
    for (AntsStage& stage : stages_) stage.levels = {{8, 4, 2}, {4, 2, 1}};
    pair_.fixed_mask = box_mask(phantom_.fixed->grid, {{5, 5, 0}, {90, 80, 1}});
  }

  const testdata::Phantom phantom_ = ants_phantom(testdata::Motion::shift, 2);
  ImagePair pair_ = pair_of(phantom_);
  std::vector<AntsStage> stages_{ants_stage(AntsModel::translation, AntsMeasure::mattes),
                                 ants_stage(AntsModel::bspline_syn, AntsMeasure::mean_squares),
                                 ants_stage(AntsModel::syn, AntsMeasure::local_correlation)};
};

TEST_F(AntsOnDevice, EndsWhereTheCpuDoesWithinItsPlan) {
  EngineOptions options = roomy();
  options.allow_fallback = false;
  std::int64_t peak = 0, planned = 0;
  options.opencl.inject = [&](opencl::Command /*command*/, std::int64_t bytes) {
    peak = std::max(peak, bytes);
    return 0;
  };
  const AntsRun run(pair_, stages_, options);
  EXPECT_LT(testdata::mean_distance(map_points(run.chain, phantom_.fixed_points),
                                    map_points(AntsRun(pair_, stages_).chain, phantom_.fixed_points)),
            0.05);
  for (const StageSummary& stage : run.summary.stages) {
    for (const LevelSummary& level : stage.levels) planned = std::max(planned, level.placed.plan->bytes);
  }
  EXPECT_LE(peak, planned);
}

TEST_F(AntsOnDevice, GoesOnOnTheCpuIfTheDeviceIsLost) {
  constexpr int kOutOfResources = -5;
  int launches = 0, sound_launches = std::numeric_limits<int>::max();
  EngineOptions options = roomy();
  options.opencl.inject = [&](opencl::Command command, std::int64_t /*bytes*/) {
    launches += command == opencl::Command::launch ? 1 : 0;
    return launches > sound_launches ? kOutOfResources : 0;
  };
  const AntsRun whole(pair_, stages_, options);
  sound_launches = std::exchange(launches, 0) - 100;
  const AntsRun lost(pair_, stages_, options);
  EXPECT_EQ(lost.summary.fallbacks.size(), 1);
  EXPECT_TRUE(lost.summary.stages[0].levels[0].placed.on_device);
  EXPECT_EQ(lost.rows.size(), whole.rows.size());
  EXPECT_LT(testdata::mean_distance(map_points(lost.chain, phantom_.fixed_points),
                                    map_points(whole.chain, phantom_.fixed_points)),
            0.05);
}

}  // namespace
}  // namespace voxwarp::testing
