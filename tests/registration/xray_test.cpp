#include "jobs.h"
#include "reference/rays.h"
#include "registration/projection.h"
#include "xray/comparison.h"

namespace voxwarp::testing {
namespace {

TEST(Comparisons, MatchTheReferenceAndItsFiniteDifferences) {
  Random random(5);
  const Grid grid{.size = {17, 13, 1}};
  const auto xray = noise_image(grid, random);
  const auto simulated = noise_image(grid, random);
  const auto mask = speckled_mask(grid, 0.7, random);
  reference::Radiograph fixed{17, widened(xray->voxels.span())};
  for (int i = 0; i < grid.count(); ++i) {
    fixed.inside.push_back(mask->at(i % 17, i / 17, 0));
    simulated->voxels[i] = 2 * xray->voxels[i] + simulated->voxels[i] / 4;
  }
  using Pixels = std::vector<double>;
  const auto plain = [&](const Pixels& m, bool correlates) {
    std::array<double, 4> sums{};
    for (std::size_t i = 0; i < m.size(); ++i) {
      const double f = fixed.pixels[i];
      if (fixed.inside[i]) sums = {sums[0] + 1, sums[1] + f * m[i], sums[2] + f * f, sums[3] + m[i] * m[i]};
    }
    return correlates ? -sums[1] / std::sqrt(sums[2] * sums[3]) : (sums[2] - 2 * sums[1] + sums[3]) / sums[0];
  };
  using enum ComparisonKind;
  const std::pair<ComparisonOptions, std::function<double(const Pixels&)>> cases[] = {
      {{gradient_correlation}, [&](const Pixels& m) { return reference::gradient_correlation(fixed, m); }},
      {{gradient_difference}, [&](const Pixels& m) { return reference::gradient_difference(fixed, m); }},
      {{pattern_intensity, 30},
       [&](const Pixels& m) { return reference::pattern_intensity(fixed, m, 30, 1); }},
      {{pattern_intensity, 30, true},
       [&](const Pixels& m) { return reference::pattern_intensity(fixed, m, 30, 0.5); }},
      {{.kind = correlation, .subtract_mean = false}, [&](const Pixels& m) { return plain(m, true); }},
      {{mean_squares}, [&](const Pixels& m) { return plain(m, false); }}};
  for (const auto& each : cases) {
    SCOPED_TRACE(&each - cases);
    Pixels pixels = widened(simulated->voxels.span());
    const double value = each.second(pixels);
    Pixels slopes;
    for (double& pixel : pixels) {
      const double before = std::exchange(pixel, pixel + 1e-5);
      slopes.push_back((each.second(pixels) - value) / 1e-5);
      pixel = before;
    }
    std::vector<float> gradient(pixels.size());
    EXPECT_NEAR(
        Comparison(each.first, *xray, mask.get()).measure(simulated->voxels.data(), gradient.data()) / value,
        1, 1e-5);
    EXPECT_LT(relative_error(widened(gradient), slopes), 1e-4);
  }
}

/// A head from the front and from the side, at a known pose.
struct TwoViews {
  TwoViews() {
    rays[1].view.parameters = {0, -1.5, 0.1, 2, 0, -1};
    for (std::size_t view = 0; view < 2; ++view) {
      const auto xray = std::make_shared<Image>(
          Grid{3, {40 - 3 * static_cast<int>(view), 38, 1}, {8, 8, 1}, {{-150, -148, 300}}});
      const std::vector<double> pixels =
          reference::project(*head.moving, RayCamera::facing(rays[view].source, xray->grid),
                             truth.affine() * rays[view].view.affine(), {0});
      std::transform(pixels.begin(), pixels.end(), xray->voxels.data(),
                     [](double value) { return static_cast<float>(value); });
      pairs.push_back({xray, head.moving});
    }
  }

  StageOptions stage(ComparisonKind kind, OptimizerKind optimizer, int iterations = 60) const {
    const PyramidOptions whole{PyramidKind::shrinking, {{1, 1, 1}}};
    LevelOptions level{
        .descent = {.kind = optimizer, .iterations = iterations, .direct = {.step_tolerance = 0.01}}};
    for (const RayOptions& view : rays) {
      level.terms.push_back({.similarity = SimilarityOptions{},
                             .weight = 0.5,
                             .sampler = {SamplerKind::full},
                             .projection = ProjectionOptions{view, {kind, 2000}}});
    }
    const double scale =
        optimizer == OptimizerKind::powell || optimizer == OptimizerKind::simplex ? 57 : 3283;
    return {
        .transform = LinearOptions{.kind = LinearKind::euler, .centre = Point{{4, -3, 2}}, .scales = {scale}},
        .fixed_pyramids = {whole},
        .moving_pyramids = {whole},
        .levels = {level}};
  }

  double error_mm(const Chain& chain) const {
    return testdata::mean_distance(map_points(chain, head.fixed_points),
                                   map_points({{truth}}, head.fixed_points));
  }

  testdata::Phantom head =
      testdata::make_phantom({.size = {32, 30, 28}, .motion = testdata::Motion::none, .bend_mm = 0});
  LinearLink truth{.kind = LinearKind::euler, .parameters = {0.03, -0.02, 0.025, 2, -1.5, 2.5}};
  std::array<RayOptions, 2> rays{{{{{0, 0, -700}}}, {{{5, -3, -650}}}}};
  std::vector<ImagePair> pairs;
};

TEST(XRays, GiveThePoseByEachMeasureAndOptimiser) {
  const TwoViews views;
  using enum ComparisonKind;
  for (const StageOptions& stage : {views.stage(gradient_correlation, OptimizerKind::lbfgs),
                                    views.stage(gradient_difference, OptimizerKind::conjugate_gradient),
                                    views.stage(pattern_intensity, OptimizerKind::lbfgs),
                                    views.stage(mean_squares, OptimizerKind::powell, 8),
                                    views.stage(correlation, OptimizerKind::simplex, 1200),
                                    views.stage(gradient_correlation, OptimizerKind::evolution),
                                    views.stage(gradient_correlation, OptimizerKind::adaptive, 150)}) {
    const Aligned aligned = align_pairs(views.pairs, {stage});
    EXPECT_LT(views.error_mm(aligned.chain), 0.1) << static_cast<int>(stage.levels[0].descent.kind);
    EXPECT_THAT(aligned.observed_warnings, IsEmpty());
    EXPECT_EQ(std::ssize(aligned.rows), aligned.summary.stages[0].levels[0].iterations);
  }
}

TEST(XRays, FollowAnInitialTransformAndAPyramid) {
  const TwoViews views;
  const Chain initial{{LinearLink{
      .kind = LinearKind::euler, .centre = {{9, 0, 5}}, .parameters = {0.05, 0.02, -0.03, -3, 2, 1}}}};
  StageOptions stage = views.stage(ComparisonKind::gradient_correlation, OptimizerKind::lbfgs);
  stage.levels.push_back(stage.levels[0]);
  stage.fixed_pyramids = stage.moving_pyramids = {{PyramidKind::recursive, {{2, 2, 2}, {1, 1, 1}}}};
  EXPECT_LT(views.error_mm(align_pairs(views.pairs, {stage}, on_cpu(), initial).chain), 0.1);
}

TEST(XRays, TakeTheVolumeAsCentredUnlessToldOtherwise) {
  TwoViews views;
  const Vec3 shift{500, 0, 0};
  views.head.moving->grid.origin.mm += shift;
  const auto stage = [&] { return views.stage(ComparisonKind::gradient_correlation, OptimizerKind::lbfgs); };
  const Aligned centred = align_pairs(views.pairs, {stage()});
  EXPECT_LT(views.error_mm(centred.chain), 0.1);
  EXPECT_THAT(centred.observed_warnings, ElementsAre(HasSubstr("UseVolumeGeometry")));

  for (RayOptions& rays : views.rays) rays.uses_geometry = true;
  EXPECT_THAT([&] { align_pairs(views.pairs, {stage()}); },
              ThrowsMessage<InputError>(HasSubstr("the camera misses the volume")));
  const auto moved_by = [](const Vec3& by) {
    return Link{LinearLink{.kind = LinearKind::translation, .parameters = {by[0], by[1], by[2]}}};
  };
  Chain placed = align_pairs(views.pairs, {stage()}, on_cpu(), {moved_by(shift)}).chain;
  placed.push_back(moved_by(-shift));
  EXPECT_LT(views.error_mm(placed), 0.1);
}

TEST(DirectSearches, AlignOrdinaryImagesAndRefuseManyParameters) {
  const testdata::Phantom phantom = testdata::make_phantom(
      {.size = {64, 60, 1}, .motion = testdata::Motion::shift, .bend_mm = 0, .other_contrast = false});
  for (const OptimizerKind kind : {OptimizerKind::powell, OptimizerKind::simplex, OptimizerKind::evolution}) {
    StageOptions stage = linear_stage(LinearKind::translation, SimilarityKind::correlation);
    for (LevelOptions& level : stage.levels) level.descent = {.kind = kind, .iterations = 60};
    EXPECT_LT(error_mm(phantom, align(pair_of(phantom), {stage}).chain), 0.5) << static_cast<int>(kind);
    stage.transform = SplineOptions{.final_spacing = Vec3::Constant(4)};
    EXPECT_THAT([&] { align(pair_of(phantom), {stage}); },
                ThrowsMessage<SettingError>(HasSubstr("at most 1000 parameters")));
  }
}

class XRaysOnDevice : public OnDevice {
 protected:
  static EngineOptions losing_launch(int number) {
    EngineOptions options = roomy();
    options.opencl.inject = [number](opencl::Command command, std::int64_t) mutable {
      return (number -= command == opencl::Command::launch ? 1 : 0) <= 0 ? -5 : 0;
    };
    return options;
  }

  static EngineOptions capped(std::int64_t bytes) {
    EngineOptions options = roomy();
    options.device_memory = bytes;
    return options;
  }

  TwoViews views_;
};

TEST_F(XRaysOnDevice, StayWithinEachKindOfPlan) {
  const StageOptions stage = views_.stage(ComparisonKind::gradient_correlation, OptimizerKind::lbfgs, 25);
  for (const auto& each :
       {std::pair(roomy(), Placement::whole), std::pair(with_largest_buffer(40000), Placement::split),
        std::pair(capped(100000), Placement::tiled)}) {
    const Aligned aligned = align_pairs(views_.pairs, {stage}, each.first);
    const Placed& placed = aligned.summary.stages[0].levels[0].placed;
    ASSERT_TRUE(placed.on_device);
    EXPECT_EQ(placed.plan->placement, each.second);
    EXPECT_LE(aligned.summary.device_counts.peak_bytes, placed.plan->bytes);
    EXPECT_LT(views_.error_mm(aligned.chain), 0.1);
  }
}

TEST_F(XRaysOnDevice, GoOnWhereALostDeviceStopped) {
  const Aligned aligned =
      align_pairs(views_.pairs, {views_.stage(ComparisonKind::correlation, OptimizerKind::simplex, 1200)},
                  losing_launch(90));
  EXPECT_EQ(aligned.summary.fallbacks.size(), 1U);
  EXPECT_LT(views_.error_mm(aligned.chain), 0.1);
  for (std::size_t i = 0; i < aligned.rows.size(); ++i)
    ASSERT_EQ(aligned.rows[i].number, static_cast<int>(i));
}

TEST_F(XRaysOnDevice, KeepAProjectionsBuffersAndSurviveTheirLoss) {
  const RayCamera camera = RayCamera::facing(views_.rays[0].source, views_.pairs[0].fixed->grid);
  const float* weights = views_.pairs[0].fixed->voxels.data();
  std::vector<double> expected;
  for (const EngineOptions& options : {on_cpu(), roomy(), capped(100000), losing_launch(4)}) {
    EngineObserver observer;
    Timers timers;
    Engine engine(options, {}, observer, timers);
    Projection projection(engine, views_.head.moving, camera, {});
    std::vector<float> by_voxel(views_.head.moving->grid.count());
    projection.backward({}, weights, by_voxel.data());
    const auto allocations = [&] {
      return engine.summary().device_counts.commands[opencl::Command::allocate];
    };
    const std::int64_t before = allocations();
    projection.backward(views_.truth.affine(), weights, by_voxel.data());
    if (expected.empty()) expected = widened(by_voxel);
    EXPECT_LT(relative_error(widened(by_voxel), expected), 1e-5);
    EXPECT_EQ(allocations(), before);
    const Summary summary = engine.summary();
    EXPECT_EQ(summary.fallbacks.size(), options.opencl.inject ? 1U : 0U);
    EXPECT_LE(summary.device_counts.peak_bytes, summary.outputs[0].plan.value_or(Plan{}).bytes);
  }
}

}  // namespace
}  // namespace voxwarp::testing
