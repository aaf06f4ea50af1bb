// One generated pair for each way in which real images have misled the presets or the verdict.
#include <Eigen/Geometry>

#include "level/field_of_view.h"
#include "scenes.h"

namespace voxwarp::testing {
namespace {

constexpr PresetOptions kRigidPreset{PresetOptions::Kind::rigid}, kAffinePreset{PresetOptions::Kind::affine};

Verdict verdict_of(const Aligned& aligned) { return aligned.summary.judgement.value().verdict; }

testdata::Phantom head(const Index3& size) {
  return testdata::make_phantom({size, testdata::Motion::rigid, 0});
}

/// Thin lines, as of vessels.
Scene line_scene(std::uint32_t seed) {
  return
      [waves = wave_scene(2, 0.16, seed)](const Vec3& x) { return std::exp(-std::pow(waves(x) / 0.13, 2)); };
}

/// Two photographs of thin lines through the same round opening, in opposite contrast and under different
/// shading.
testdata::Phantom fundus(const Vec3& shift) {
  const Grid grid{2, {220, 200, 1}};
  const Vec3 centre = grid.centre().mm;
  const Scene lines = line_scene(4);
  const auto photograph = [&](double sign, const Vec3& offset) {
    return [=](const Vec3& x) {
      const double shading = 60 + 100 * std::exp(-(x - centre - Vec3(25 * sign, 0, 0)).squaredNorm() / 6000);
      return (x - centre - offset).norm() > 104 ? 0 : shading * (1 + 0.25 * sign * lines(x));
    };
  };
  return pair_from(grid, photograph(1, shift), photograph(-1, Vec3::Zero()),
                   [&](const Vec3& x) -> Vec3 { return x + shift; });
}

TEST(HardPairs, NeitherTheFieldOfViewNorShadingHoldsThePose) {
  const testdata::Phantom pair = fundus({31, -18, 0});
  for (const PresetOptions& preset : {kAffinePreset, PresetOptions{}}) {
    const Aligned aligned = align(pair_of(pair), preset);
    EXPECT_LT(error_mm(pair, aligned.chain), 1);
    EXPECT_EQ(verdict_of(aligned), Verdict::ok);
  }
}

TEST(HardPairs, AnObjectsOutlineIsNoFieldOfView) {
  EXPECT_TRUE(FieldOfView::of(*fundus(Vec3::Zero()).moving));
  EXPECT_FALSE(FieldOfView::of(*head({150, 140, 1}).moving));
  const Grid grid{2, {100, 100, 1}};
  EXPECT_FALSE(FieldOfView::of(
      *painted(grid, [&](const Vec3& x) { return (x - grid.centre().mm).norm() < 45 ? 1 : 0; })));
}

TEST(HardPairs, AreFoundAtAThirdAndAtThreeTimesTheScale) {
  Random random(1);
  for (const double scale : {1 / 2.9, 1.7, 2.9}) {
    const testdata::Phantom pair =
        moved_by(head({110, 100, 1}),
                 {any_turn(2, random) * Vec3(scale, scale, 1).asDiagonal(), random.vector(2, 100)});
    const Aligned aligned = align(pair_of(pair), kAffinePreset);
    EXPECT_LT(error_mm(pair, aligned.chain) / scale, 0.7) << scale;
    EXPECT_EQ(verdict_of(aligned), Verdict::ok);
  }
  const testdata::Phantom volume = moved_by(head({44, 46, 40}), {2.5 * Mat3::Identity()});
  EXPECT_LT(error_mm(volume, align(pair_of(volume), kAffinePreset).chain) / 2.5, 1);
}

TEST(HardPairs, StacksThatHalfOverlapAreNeitherTurnedNorStretched) {
  testdata::Phantom pair = moved_by(head({48, 48, 48}), {Mat3::Identity(), {0, 0, 900}});
  pair.fixed = part_of(*pair.fixed, {{0, 0, 4}, {48, 48, 26}});
  pair.moving = part_of(*pair.moving, {{0, 0, 17}, {48, 48, 31}});
  const Aligned aligned = align(pair_of(pair), kAffinePreset);
  EXPECT_LT(error_mm(pair, aligned.chain), 1.5);
  EXPECT_EQ(verdict_of(aligned), Verdict::ok);
}

TEST(HardPairs, AThinMaskOnOneSideIsEnough) {
  const testdata::Phantom pair = moved_by(head({150, 140, 1}), {Mat3::Identity(), {60, -40, 0}});
  const Vec3 centre = pair.moving->grid.centre().mm;
  const auto ring = std::make_shared<Mask>(*painted(
      pair.moving->grid, [&](const Vec3& x) { return std::abs((x - centre).norm() - 55) < 5 ? 1 : 0; }));
  EXPECT_LT(error_mm(pair, align({pair.fixed, pair.moving, nullptr, ring}, kAffinePreset).chain), 1);
}

TEST(HardPairs, AMirrorImageIsNoticedAndTakenOnlyIfAllowed) {
  Random random(2);
  for (const Index3& size : {Index3{110, 100, 1}, Index3{44, 46, 40}}) {
    const Mat3 turn = size[2] == 1 ? any_turn(2, random) : Mat3::Identity();
    const testdata::Phantom pair = moved_by(head(size), {turn * Vec3(1, -1, 1).asDiagonal()});
    const Aligned refused = align(pair_of(pair), kRigidPreset);
    EXPECT_GT(determinant(linear_part(refused.chain).matrix), 0);
    EXPECT_NE(verdict_of(refused), Verdict::ok);
    EXPECT_THAT(refused.summary.judgement.value().reasons, ::testing::Contains(HasSubstr("--allow-mirror")));
    const Aligned allowed = align(
        pair_of(pair),
        PresetOptions{.kind = size[2] == 1 ? PresetOptions::Kind::deformable : PresetOptions::Kind::rigid,
                      .allow_mirror = true});
    EXPECT_LT(error_mm(pair, allowed.chain), 1);
    EXPECT_EQ(verdict_of(allowed), Verdict::ok);
    EXPECT_THAT(allowed.summary.notes, ::testing::Contains(HasSubstr("mirror")));
  }
}

TEST(HardPairs, ASmallObjectStaysOnItsCopy) {
  const Grid grid{2, {400, 400, 1}};
  const Scene waves = wave_scene(2, 0.7, 5);
  const Scene object = [&](const Vec3& x) {
    return (4 + waves(x)) /
           (1 + std::pow((x - Vec3(150, 230, 0)).cwiseProduct(Vec3(1, 0.8, 1)).norm() / 22, 16));
  };
  testdata::Phantom pair =
      pair_from(grid, object, object, [](const Vec3& x) -> Vec3 { return x + Vec3(4, -7, 0); });
  for (std::size_t i = 0; i < pair.fixed_points.size(); ++i) {
    pair.moving_points[i].mm = Vec3(150, 230, 0) + (pair.fixed_points[i].mm - grid.centre().mm) / 9;
    pair.fixed_points[i].mm = pair.moving_points[i].mm - Vec3(4, -7, 0);
  }
  EXPECT_LT(error_mm(pair, align(pair_of(pair), PresetOptions{}).chain), 0.1);
}

TEST(HardPairs, NoiseIsNotBentIntoPlace) {
  // The images share large shapes, under smooth noise of their own that is as strong.
  const Grid grid{2, {160, 160, 1}};
  const Scene shapes = wave_scene(2, 0.15, 6);
  const auto noisy = [&](std::uint32_t seed) {
    return [=, noise = wave_scene(2, 0.5, seed)](const Vec3& x) {
      return std::tanh(6 * shapes(x)) + 0.6 * noise(x);
    };
  };
  const testdata::Phantom pair =
      pair_from(grid, noisy(7), noisy(8), [](const Vec3& x) -> Vec3 { return x + Vec3(5, 3, 0); });
  const Aligned aligned = align(pair_of(pair), PresetOptions{});
  ASSERT_EQ(aligned.chain.size(), 2U);
  EXPECT_EQ(error_mm(pair, aligned.chain), error_mm(pair, {aligned.chain[0]}));
  EXPECT_LT(error_mm(pair, aligned.chain), 1);
  EXPECT_FALSE(aligned.summary.smoothness);
  EXPECT_THAT(aligned.summary.notes, ElementsAre(HasSubstr("told from noise")));
  EXPECT_EQ(verdict_of(aligned), Verdict::ok);
}

TEST(HardPairs, TheStiffnessDoesNotFollowTheVoxelSize) {
  for (const std::int64_t side : {70, 110, 260}) {
    const Aligned aligned =
        align(pair_of(testdata::make_phantom({.size = {side, side, 1}, .bend_mm = 4})), PresetOptions{});
    EXPECT_NEAR(aligned.summary.smoothness.value(), 3, 0.3) << side;
    EXPECT_GT(aligned.summary.judgement.value().evidence.value().least_jacobian, 0.4) << side;
  }
}

TEST(HardPairs, AnOrganIsFollowedFarBeyondItsOwnDetail) {
  const Grid grid{2, {160, 160, 1}};
  const Scene waves = wave_scene(2, 0.45, 9);
  const testdata::Phantom pair = pair_from(grid, waves, waves, [&](const Vec3& x) -> Vec3 {
    return x + Vec3(0, 14 * std::exp(-(x - Vec3(70, 70, 0)).squaredNorm() / 1500), 0);
  });
  const Aligned aligned = align(pair_of(pair), PresetOptions{});
  EXPECT_LT(error_mm(pair, aligned.chain), 0.5);
  EXPECT_GT(least_jacobian(aligned.chain, grid), 0);
}

TEST(HardPairs, UnrelatedImagesAreNeverOk) {
  std::uint32_t seed = 20;
  for (const PresetOptions& preset : {kRigidPreset, kAffinePreset, PresetOptions{}}) {
    for (const double highest : {0.1, 0.3}) {
      const Grid grid{2, {72, 72, 1}};
      seed += 2;
      const Aligned aligned = align(
          {painted(grid, wave_scene(2, highest, seed)), painted(grid, wave_scene(2, highest, seed + 1))},
          preset);
      EXPECT_NE(verdict_of(aligned), Verdict::ok) << seed;
      EXPECT_THAT(aligned.summary.judgement.value().reasons,
                  ::testing::Each(::testing::Not(HasSubstr("use a preset"))));
    }
  }
}

TEST(HardPairs, OtherTissueInTheSameShellIsNotOk) {
  for (const Index3& size : {Index3{120, 110, 1}, Index3{44, 46, 40}}) {
    const ImagePair images{head(size).fixed, testdata::make_phantom({.size = size, .seed = 5}).moving};
    EXPECT_NE(verdict_of(align(images, size[2] == 1 ? PresetOptions{} : kAffinePreset)), Verdict::ok)
        << size[2];
  }
}

TEST(HardPairs, EveryPhaseReportsProgressAndSoCanBeStopped) {
  struct Recorder : EngineObserver {
    void progress(std::string_view operation, double /*fraction*/) override {
      operations.emplace_back(operation);
    }
    std::vector<std::string> operations;
  } recorder;
  Timers timers;
  Engine engine(on_cpu(), {}, recorder, timers);
  const ImagePair images = pair_of(rippled({70, 60, 1}));
  engine.judge(images, Chain(), engine.align(images, {}, PresetOptions{}));
  EXPECT_THAT(recorder.operations,
              ::testing::IsSupersetOf({"search", "choice of smoothness", "the field", "verdict"}));
  std::vector<std::string> phases;
  for (const Timers::Entry& phase : timers.phases()) phases.push_back(phase.name);
  EXPECT_THAT(phases, ::testing::IsSupersetOf({"search", "validation", "unfolding", "verdict"}));
}

}  // namespace
}  // namespace voxwarp::testing
