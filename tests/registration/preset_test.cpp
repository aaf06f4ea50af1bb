#include <Eigen/Geometry>

#include "core/parallel.h"
#include "dense/unfold.h"
#include "jobs.h"
#include "preset/stages.h"
#include "scenes.h"

namespace voxwarp::testing {
namespace {

using PresetKind = PresetOptions::Kind;

TEST(Presets, FindAnyTurnAndOffset) {
  Random random(1);
  for (const Index3& size : {Index3{90, 80, 1}, Index3{70, 90, 1}, Index3{41, 47, 37}, Index3{47, 41, 39}}) {
    const int dimension = size[2] > 1 ? 3 : 2;
    const testdata::Phantom phantom = moved_by(testdata::make_phantom({size, testdata::Motion::rigid, 0}),
                                               {any_turn(dimension, random), random.vector(dimension, 500)});
    const Aligned aligned = align(pair_of(phantom), PresetOptions{PresetKind::rigid});
    ASSERT_EQ(aligned.chain.size(), 1U);
    EXPECT_EQ(std::get<LinearLink>(aligned.chain[0].shape).kind, LinearKind::euler);
    EXPECT_LT(error_mm(phantom, aligned.chain), 1);
  }
}

TEST(Presets, FindAPartInTheWholeFromEitherSide) {
  Random random(2);
  const testdata::Phantom whole =
      moved_by(testdata::make_phantom({{200, 200, 1}, testdata::Motion::rigid, 0}),
               {any_turn(2, random), random.vector(2, 300)});
  const Box part{{25, 80, 0}, {90, 95, 1}};
  for (const ImagePair& images : {ImagePair{part_of(*whole.fixed, part), whole.moving},
                                  ImagePair{whole.fixed, part_of(*whole.moving, part)}})
    EXPECT_LT(error_mm(whole, align(images, PresetOptions{PresetKind::rigid}).chain), 0.5);
}

TEST(Presets, TakeTwoSingleSlicesOfVolumes) {
  const testdata::Phantom phantom = testdata::make_phantom({{64, 60, 1}, testdata::Motion::affine, 0});
  phantom.fixed->grid.dimension = phantom.moving->grid.dimension = 3;
  const Chain chain = align(pair_of(phantom), PresetOptions{PresetKind::affine}).chain;
  EXPECT_LT(error_mm(phantom, chain), 1);
  EXPECT_LT((linear_part(chain).matrix.col(2) - Vec3::UnitZ()).norm(), 0.1);
}

TEST(Presets, LayOneSliceOnTheOther) {
  Random random(7);
  testdata::Phantom phantom = testdata::make_phantom({{64, 60, 1}, testdata::Motion::rigid, 0});
  for (Grid* grid : {&phantom.fixed->grid, &phantom.moving->grid}) {
    grid->dimension = 3;
    grid->spacing[2] = 8;
  }
  phantom = moved_by(phantom, {any_turn(3, random), random.vector(3, 40)});
  const Chain chain = align(pair_of(phantom), PresetOptions{PresetKind::rigid}).chain;
  EXPECT_LT(error_mm(phantom, chain), 0.5);
  for (const Point& point : map_points(chain, phantom.fixed_points))
    EXPECT_NEAR(phantom.moving->grid.direction.col(2).dot(point.mm - phantom.moving->grid.origin.mm), 0,
                1e-6);
}

TEST(Presets, DoNotAlignTheEdgesOfPadding) {
  const testdata::Phantom phantom = testdata::make_phantom({{120, 110, 1}, testdata::Motion::rigid, 0});
  for (Image* image : {phantom.fixed.get(), phantom.moving.get()}) {
    for (std::int64_t y = 0; y < 110; ++y) {
      for (std::int64_t x = 0; x < 120; ++x) {
        if (std::hypot(x - 60, y - 55) > 52) image->at(x, y, 0) = -30000;
      }
    }
  }
  EXPECT_LT(error_mm(phantom, align(pair_of(phantom), PresetOptions{PresetKind::rigid}).chain), 0.5);
}

TEST(Presets, PlaceASmallMaskByItsSurroundings) {
  Random random(8);
  for (const std::uint32_t seed : {1, 2, 3}) {
    const testdata::Phantom phantom =
        moved_by(testdata::make_phantom(
                     {.size = {57, 50, 45}, .motion = testdata::Motion::rigid, .bend_mm = 0, .seed = seed}),
                 {any_turn(3, random), random.vector(3, 100)});
    const ImagePair images{phantom.fixed, phantom.moving,
                           box_mask(phantom.fixed->grid, {{24, 19, 17}, {10, 10, 10}})};
    EXPECT_LT(error_mm(phantom, align(images, PresetOptions{PresetKind::rigid}).chain), 1.5) << seed;
  }
}

TEST(Presets, IgnoreUnitsAndWildVoxels) {
  for (const double unit : {1e-3, 1e3}) {
    testdata::Phantom phantom = testdata::make_phantom({{120, 110, 1}});
    phantom.moving->at(60, 50, 0) = 1e9F;
    for (Image* image : {phantom.fixed.get(), phantom.moving.get()}) {
      image->grid.spacing.head(2) *= unit;
      image->grid.origin.mm *= unit;
    }
    for (auto* points : {&phantom.fixed_points, &phantom.moving_points}) {
      for (Point& point : *points) point.mm *= unit;
    }
    EXPECT_LT(error_mm(phantom, align(pair_of(phantom), PresetOptions{}).chain) / unit, 0.4);
  }
}

TEST(Presets, TakeAFinerSplineWhereAnotherContrastShowsTheSameDetail) {
  const testdata::Phantom pair = rippled({240, 240, 1}, 0.6, 6);
  for (float& value : pair.fixed->voxels.span()) value = std::abs(value);
  const Aligned aligned = align(pair_of(pair), PresetOptions{});
  EXPECT_EQ(aligned.summary.stages.back().name, "fine B-spline");
  EXPECT_LT(error_mm(pair, aligned.chain), 0.15);
}

TEST(Presets, EndInAnUnfoldedFieldThatIsAddedOnTheFixedGrid) {
  const testdata::Phantom phantom = testdata::make_phantom({{48, 52, 40}});
  const Chain chain = align(pair_of(phantom), PresetOptions{}).chain;
  ASSERT_EQ(chain.size(), 2U);
  const auto& field = std::get<FieldLink>(chain[1].shape);
  EXPECT_EQ(chain[1].combination, Combination::add);
  EXPECT_EQ(field.order, 1);
  EXPECT_TRUE(same_voxels(field.field->grid, phantom.fixed->grid));
  EXPECT_GT(least_jacobian(chain, phantom.fixed->grid), 0);
  EXPECT_LT(error_mm(phantom, chain), error_mm(phantom, {chain[0]}) / 2);
}

TEST(Presets, LoosenOnlyWhereTheImagesCallForIt) {
  EXPECT_EQ(align(pair_of(testdata::make_phantom({{160, 150, 1}})), PresetOptions{}).summary.smoothness, 3);
  const testdata::Phantom fine = rippled({220, 210, 1}, 1.5, 2.8);
  const Aligned chosen = align(pair_of(fine), PresetOptions{});
  ASSERT_LT(chosen.summary.smoothness.value(), 2);
  EXPECT_EQ(
      error_mm(fine, align(pair_of(fine), PresetOptions{.smoothness = chosen.summary.smoothness}).chain),
      error_mm(fine, chosen.chain));
  EXPECT_LT(error_mm(fine, chosen.chain), 0.5);
  EXPECT_GT(error_mm(fine, align(pair_of(fine), PresetOptions{.smoothness = 20}).chain), 1);
}

TEST(Presets, FollowMotionThatIsTooFineToCarryOverToOtherBlocks) {
  const testdata::Phantom fine = rippled({220, 210, 1}, 2, 3.5);
  EXPECT_LT(error_mm(fine, align(pair_of(fine), PresetOptions{}).chain), 0.5);
}

TEST(Presets, DoNotBendSmoothImagesThatAlreadyMatch) {
  const Grid grid{3, {40, 36, 32}};
  const Vec3 shift{1.5, -1, 0.5};
  const auto scene = [&](const Vec3& x) {
    const double waves =
        3 + std::sin(x[0] / 4 + x[2] / 7) + std::sin(x[1] / 5) * std::cos(x[2] / 4 - x[0] / 9);
    return static_cast<float>(waves / (1 + std::pow((x - grid.centre().mm).norm() / 13, 10)));
  };
  testdata::Phantom pair{std::make_shared<Image>(grid), std::make_shared<Image>(grid)};
  for (std::int64_t at = 0; at < grid.count(); ++at) {
    const Vec3 x = to_vector({at % 40, at / 40 % 36, at / 40 / 36});
    pair.fixed->voxels[at] = scene(x + shift);
    pair.moving->voxels[at] = scene(x);
    if ((x - grid.centre().mm).norm() > 9) continue;
    pair.fixed_points.push_back({x});
    pair.moving_points.push_back({x + shift});
  }
  const Aligned aligned = align(pair_of(pair), PresetOptions{});

  EXPECT_LT(error_mm(pair, aligned.chain), 0.1);
}

TEST(Presets, StartFromAnInitialChainAndHeedMasks) {
  Random random(4);
  const testdata::Phantom phantom = testdata::make_phantom({{120, 110, 1}});
  // A bright bar beside the tissue must not pull.
  for (std::int64_t y = 0; y < 110; ++y) std::fill_n(&phantom.fixed->at(0, y, 0), 12, 3000.0F);
  const Chain initial{random_spline(3, phantom.fixed->grid, random, Combination::compose, 40)};
  const ImagePair images{phantom.fixed, phantom.moving,
                         box_mask(phantom.fixed->grid, {{16, 0, 0}, {104, 110, 1}}),
                         box_mask(phantom.moving->grid, {{2, 2, 0}, {116, 106, 1}})};
  const Chain chain = align(images, PresetOptions{}, on_cpu(), initial).chain;
  ASSERT_EQ(chain.size(), 3U);
  EXPECT_EQ(chain[0].parameters(), initial[0].parameters());
  EXPECT_LT(error_mm(phantom, chain), 0.6);
}

TEST(Presets, GiveTheSameDigitsOnOneThread) {
  const ImagePair images = pair_of(rippled({70, 60, 1}));
  const auto field = [&] {
    const Chain chain = align(images, PresetOptions{}).chain;
    const auto vectors = std::get<FieldLink>(chain[1].shape).field->vectors.span();
    return std::vector(vectors.begin(), vectors.end());
  };
  const auto expected = field();
  with_threads(1, [&] { EXPECT_TRUE(field() == expected); });
}

TEST(Presets, RefuseASmoothnessThatMeansNothing) {
  const ImagePair images = pair_of(testdata::make_phantom({{40, 40, 1}}));
  for (const PresetOptions& options :
       {PresetOptions{.smoothness = 0}, PresetOptions{.smoothness = std::nan("")},
        PresetOptions{.kind = PresetKind::affine, .smoothness = 2}}) {
    EXPECT_THAT([&] { align(images, options); }, ThrowsMessage<InputError>(HasSubstr("smoothness")));
  }
}

TEST(Presets, WriteAnyRotationAsEulerAngles) {
  Random random(5);
  const auto about = [](int axis, double angle) {
    return Eigen::AngleAxisd(angle, Vec3::Unit(axis)).matrix();
  };
  const Mat3 locked = about(2, 0.4) * about(0, std::acos(0.0)) * about(1, 0.7);
  for (const Mat3& turn : {any_turn(3, random), any_turn(3, random), locked, Mat3(locked.transpose())}) {
    const Affine map{turn, random.vector(3, 50)};
    const Affine back = preset::link_for(map, Freedom::rigid, 3, {random.vector(3, 50)}).affine();
    EXPECT_LT((back.matrix - map.matrix).norm() + (back.offset - map.offset).norm(), 1e-9);
  }
}

TEST(Unfolding, CuresAFoldAndLeavesTheRest) {
  Random random(6);
  const Grid grid = oblique_grid(3, {25, 23, 21}, random);
  const auto field = std::make_shared<Field>(grid);
  for (std::int64_t at = 0; at < grid.count(); ++at) {
    const Vec3 from_centre = to_vector({at % 25 - 12, at / 25 % 23 - 11, at / 25 / 23 - 10});
    field->vectors[at] = {static_cast<float>(0.5 + 7 * std::exp(-from_centre.squaredNorm() / 6)), 0, 0, 0};
  }
  const Chain chain{{FieldLink{field}}};
  ASSERT_LT(least_jacobian(chain, grid), 0);
  EngineObserver observer;
  EXPECT_EQ(unfold(*field, Mat3::Identity(), observer).strength, 1);
  EXPECT_GT(least_jacobian(chain, grid), 0);
  EXPECT_EQ(field->vectors[0][0], 0.5F);
  EXPECT_GT(field->vectors[grid.count() / 2][0], 2);
}

TEST(Unfolding, WeakensAHopelessFieldUntilEvenItsFacesHold) {
  Random random(9);
  const Grid grid{3, {70, 60, 50}};
  const auto field = std::make_shared<Field>(grid);
  for (std::int64_t at = 0; at < grid.count(); ++at) {
    // It mirrors x, which no local smoothing cures, and shears the rest.
    const Vec3 x = to_vector({at % 70, at / 70 % 60, at / 70 / 60});
    field->vectors[at] = {static_cast<float>(-3 * x[0] + random.uniform(-1, 1)), static_cast<float>(2 * x[2]),
                          static_cast<float>(-2 * x[1]), 0};
  }
  EngineObserver observer;
  EXPECT_LT(unfold(*field, Mat3::Identity(), observer).strength, 0.5);
  EXPECT_GT(least_jacobian({{FieldLink{field}}}, grid), 0);
}

using PresetsOnDevice = OnDevice;

TEST_F(PresetsOnDevice, MatchTheCpuWithinTheirPlanAndSurviveALoss) {
  const testdata::Phantom fine = rippled({100, 90, 1});
  const double expected = error_mm(fine, align(pair_of(fine), PresetOptions{}).chain);
  const Aligned sound = align(pair_of(fine), PresetOptions{}, roomy());
  EXPECT_THAT(sound.summary.fallbacks, IsEmpty());
  EXPECT_NEAR(error_mm(fine, sound.chain), expected, 0.05);
  for (const LevelSummary& level : sound.summary.stages.back().levels) {
    EXPECT_TRUE(level.placed.on_device);
    EXPECT_LE(sound.peak_bytes.at(level.placed.operation), level.placed.plan.value().bytes);
  }

  EngineOptions failing = roomy();
  failing.opencl.inject = [left = sound.summary.device_counts.commands.at(opencl::Command::launch) - 100](
                              opencl::Command command, std::int64_t) mutable {
    return (left -= command == opencl::Command::launch ? 1 : 0) <= 0 ? -5 : 0;
  };
  const Aligned resumed = align(pair_of(fine), PresetOptions{}, failing);
  ASSERT_EQ(resumed.summary.fallbacks.size(), 1U);
  EXPECT_THAT(resumed.summary.fallbacks[0].operation, HasSubstr("stage 2"));
  EXPECT_NEAR(error_mm(fine, resumed.chain), expected, 0.05);
}

}  // namespace
}  // namespace voxwarp::testing
