// Whole registrations with the rarer optimisers, transforms and terms, and with several images.
#include "jobs.h"

namespace voxwarp::testing {
namespace {

using enum SimilarityKind;

testdata::Phantom flat_phantom(double bend_mm = 0) {
  return testdata::make_phantom({.size = {101, 97, 1}, .bend_mm = bend_mm, .other_contrast = false});
}

StageOptions with_optimizer(StageOptions stage, OptimizerKind kind) {
  for (LevelOptions& level : stage.levels) {
    level.descent.kind = kind;
    level.descent.new_samples = !level.descent.is_search();
    level.descent.search.least_step = 1e-3;
    // A regular step's length counts an entry of the matrix like a millimetre.
    if (kind == OptimizerKind::regular_step) level.descent.search.gradient_tolerance = 0;
  }
  return stage;
}

StageOptions with_term(StageOptions stage, const TermOptions& term) {
  for (LevelOptions& level : stage.levels) level.terms.push_back(term);
  return stage;
}

TEST(Components, EveryOptimizerFindsAnAffineMotion) {
  const testdata::Phantom phantom = flat_phantom();
  for (const OptimizerKind kind : {OptimizerKind::preconditioned, OptimizerKind::regular_step,
                                   OptimizerKind::lbfgs, OptimizerKind::conjugate_gradient}) {
    const Aligned aligned =
        align(pair_of(phantom), {with_optimizer(linear_stage(LinearKind::affine, correlation), kind)});
    EXPECT_LT(error_mm(phantom, aligned.chain), 0.15) << static_cast<int>(kind);
    const auto& levels = aligned.summary.stages[0].levels;
    EXPECT_EQ(std::ssize(aligned.rows), levels[0].iterations + levels[1].iterations);
  }
}

TEST(Components, PreconditionedAndQuasiNewtonDescentBendABSpline) {
  const testdata::Phantom phantom = flat_phantom(2);
  const Chain affine = align(pair_of(phantom), {linear_stage(LinearKind::affine, correlation)}).chain;
  for (const OptimizerKind kind : {OptimizerKind::preconditioned, OptimizerKind::lbfgs}) {
    StageOptions stage = with_optimizer(with_term(spline_stage(correlation), bending_term(1)), kind);
    stage.levels.pop_back();  // As in elastix, a preconditioner that is made near the optimum runs away.
    stage.levels[0].grid_spacing_factor = Vec3::Ones();
    stage.levels[0].descent.max_step_mm = 0.5;
    EXPECT_LT(error_mm(phantom, align(pair_of(phantom), {stage}, on_cpu(), affine).chain),
              error_mm(phantom, affine) / 2);
  }
}

TEST(Components, AffineLogAffineDtiAndAKernelFindAnAffineMotion) {
  const testdata::Phantom phantom = flat_phantom();
  StageOptions kernel = linear_stage(LinearKind::affine, correlation, 300);
  kernel.transform = KernelOptions{};
  kernel.landmarks.fixed = {{{-50, -50, 0}}, {{50, -50, 0}}, {{50, 50, 0}}, {{-50, 50, 0}}, {{0, 5, 0}}};
  for (const StageOptions& stage : {linear_stage(LinearKind::affine_log, correlation),
                                    linear_stage(LinearKind::affine_dti, correlation), kernel}) {
    EXPECT_LT(error_mm(phantom, align(pair_of(phantom), {stage}).chain), 0.2);
  }
}

TEST(Components, LandmarksAloneAlignImagesThatShowNothing) {
  const testdata::Phantom phantom = flat_phantom();
  StageOptions stage = linear_stage(LinearKind::affine, landmark_distance, 300);
  const auto blank = constant_image(phantom.fixed->grid, 0);
  EXPECT_THAT([&] { align({blank, blank}, {stage}); }, ThrowsMessage<SettingError>(HasSubstr("-fp and -mp")));
  stage.landmarks = {phantom.fixed_points, phantom.moving_points};
  EXPECT_LT(error_mm(phantom, align({blank, blank}, {stage}).chain), 0.1);
  stage.landmarks.moving.pop_back();
  EXPECT_THAT(
      [&] {
        align({blank, blank}, {stage});
      },
      ThrowsMessage<SettingError>(HasSubstr("pairs the points in order")));
}

TEST(Components, TheDisplacementPenaltyInvertsAnInitialTransform) {
  const testdata::Phantom phantom = flat_phantom();
  Random random(1);
  const Chain initial{random_linear(LinearKind::affine, phantom.fixed->grid, random)};
  const Chain both =
      align(pair_of(phantom), {linear_stage(LinearKind::affine, displacement)}, on_cpu(), initial).chain;
  EXPECT_LT(testdata::mean_distance(map_points(both, phantom.fixed_points), phantom.fixed_points), 1e-3);
}

TEST(Components, TheRigidityPenaltyKeepsDistancesWhereItsImageSays) {
  const testdata::Phantom phantom = flat_phantom(3);
  const auto bone = constant_image(phantom.fixed->grid, 0);
  std::fill_n(bone->voxels.data(), bone->grid.count() / 3, 1);  // y below -33.
  const auto strain = [&](double weight, double y) {
    const TermOptions term{
        .rigidity = RigidityOptions{.conditions = {.linearity = 1e4}, .fixed = bone, .dilation = 0.1},
        .weight = weight};
    const Chain chain =
        align(pair_of(phantom),
              {with_optimizer(with_term(spline_stage(correlation, 100), term), OptimizerKind::lbfgs)})
            .chain;
    double sum = 0;
    for (int x = -40; x < 40; x += 10) {
      const std::vector<Point> ends = map_points(chain, {{Vec3(x, y, 0)}, {Vec3(x + 5, y + 5, 0)}});
      sum += std::abs((ends[1].mm - ends[0].mm).norm() / std::sqrt(50) - 1);
    }
    return sum;
  };
  EXPECT_LT(strain(3, -60), strain(0, -60) / 2);
  EXPECT_GT(strain(3, 50), strain(0, 50) / 2);
}

/// Each image varies along one axis, and so shows only that half of a shift.
TEST(Components, EachMetricReadsItsOwnPairThroughItsOwnPyramid) {
  const Grid grid = testdata::centred_grid({64, 64, 1});
  const auto ridge = [&](int axis, double at) {
    auto image = constant_image(grid, 0);
    for (std::int64_t i = 0; i < grid.count(); ++i) {
      image->voxels[i] = static_cast<float>(
          std::exp(-std::pow((grid.to_point({to_vector({i % 64, i / 64, 0})}).mm[axis] - at) / 30, 2)));
    }
    return image;
  };
  std::array<ImagePair, 2> pairs{{{ridge(0, 0), ridge(0, 5)}, {ridge(1, 0), ridge(1, -3)}}};
  const StageOptions single = linear_stage(LinearKind::translation, mean_squares);
  StageOptions both = with_term(single, similarity_term(correlation));
  both.fixed_pyramids.push_back({PyramidKind::recursive, {{4, 4, 1}, {1, 1, 1}}});
  both.moving_pyramids.push_back(both.fixed_pyramids.back());
  EXPECT_THAT(align_pairs(pairs, {both}).chain[0].parameters(), Pointwise(DoubleNear(0.05), {5.0, -3.0}));
  EXPECT_THAT(align_pairs(pairs, {single}).observed_warnings,
              ElementsAre(HasSubstr("numbered 1 have no effect")));

  pairs[0].fixed_mask = box_mask(grid, {{0, 0, 0}, {20, 64, 1}});
  pairs[1].fixed_mask = box_mask(grid, {{30, 0, 0}, {20, 64, 1}});
  both.levels[0].terms[0].within_all_inputs = true;
  EXPECT_THAT([&] { align_pairs(pairs, {both}); },
              ThrowsMessage<SettingError>(HasSubstr("inside every fixed image and mask")));
}

TEST(Components, ImagesInDifferentUnitsAreRefused) {
  const testdata::Phantom phantom = flat_phantom();
  phantom.moving->grid.spacing.head(2) /= 1000;
  EXPECT_THAT([&] { align(pair_of(phantom), {linear_stage(LinearKind::affine, correlation)}); },
              ThrowsMessage<InputError>(HasSubstr("different units")));
}

TEST(Components, RowsGiveEachTermBeforeItsWeight) {
  const StageOptions stage = with_term(with_term(spline_stage(mean_squares, 300), bending_term(50)),
                                       {.rigidity = RigidityOptions{}, .weight = 7});
  const Aligned aligned = align(pair_of(flat_phantom(2)), {stage});
  ASSERT_EQ(aligned.rows.size(), 600U);
  for (int i = 1; i < 600; ++i) {
    const IterationRow& row = aligned.rows[i];
    EXPECT_EQ(row.number, i % 300);
    EXPECT_GT(std::min({row.terms[1], row.terms[2], row.step, row.gradient_norm}), 0);
    EXPECT_NEAR((row.terms[0] + 50 * row.terms[1] + 7 * row.terms[2]) / row.value, 1, 1e-6);
  }
}

using ComponentsOnDevice = OnDevice;

TEST_F(ComponentsOnDevice, GiveTheRowsOfTheCpuWithinTheirPlan) {
  const testdata::Phantom phantom = flat_phantom(2);
  StageOptions descent = with_term(spline_stage(mutual_information, 5),
                                   {.rigidity = RigidityOptions{.moving = phantom.moving}, .weight = 0.1});
  for (LevelOptions& level : descent.levels) {
    level.descent.new_samples = false;
    level.descent.max_step_mm = 0.2;  // Steps that overshoot multiply a rounding error by about five.
  }
  for (const StageOptions& stage :
       {descent, with_optimizer(linear_stage(LinearKind::affine, correlation, 3), OptimizerKind::lbfgs)}) {
    const Aligned expected = align(pair_of(phantom), {stage});
    const Aligned actual = align(pair_of(phantom), {stage}, roomy());
    ASSERT_EQ(actual.rows.size(), expected.rows.size());
    for (std::size_t i = 0; i < actual.rows.size(); ++i) {
      EXPECT_THAT(actual.rows[i].terms, Pointwise(DoubleNear(1e-3), expected.rows[i].terms));
      EXPECT_NEAR(actual.rows[i].step / expected.rows[i].step, 1, 0.02);
      EXPECT_NEAR(actual.rows[i].gradient_norm / expected.rows[i].gradient_norm, 1, 0.02);
    }
    const Placed& last = actual.summary.stages[0].levels[1].placed;
    EXPECT_TRUE(last.on_device);
    EXPECT_LE(actual.peak_bytes.at(last.operation), last.plan.value().bytes);
  }
}

TEST_F(ComponentsOnDevice, ASplineKernelSaysWhyItRunsOnTheCpu) {
  StageOptions stage = linear_stage(LinearKind::affine, correlation, 2);
  stage.transform = KernelOptions{};
  stage.landmarks.fixed = {{{-50, -50, 0}}, {{50, -50, 0}}, {{50, 50, 0}}, {{-50, 50, 0}}};
  EXPECT_THAT(align(pair_of(flat_phantom()), {stage}, roomy()).summary.fallbacks.at(0).reason,
              HasSubstr("double precision"));
}

}  // namespace
}  // namespace voxwarp::testing
