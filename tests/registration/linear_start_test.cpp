#include "level/linear_start.h"

#include "jobs.h"

namespace voxwarp::testing {
namespace {

/// Two images of few voxels, whose reference points are easy to work out on paper.
class LinearStart : public ::testing::Test {
 protected:
  LinearStart() {
    fixed_->at(2, 2, 2) = 100;
    fixed_->at(6, 2, 2) = 300;
    moving_->at(1, 3, 5) = 600;
  }

  void expect_start(const LinearOptions& options, const Vec3& centre, const Vec3& shift,
                    const Chain& initial = {}, Combination combination = Combination::compose) {
    const LinearLink link = starting_link(options, images_, initial, combination);
    const Affine map = link.affine();
    EXPECT_TRUE(map.matrix.isIdentity());
    EXPECT_LT((map.offset - shift).norm(), 1e-9) << map.offset.transpose();
    if (options.kind == LinearKind::translation) return;
    EXPECT_LT((link.centre.mm - centre).norm(), 1e-9) << link.centre.mm.transpose();
  }

  std::vector<double> scales_of(const LinearOptions& options, int dimension = 3) {
    LinearLink link = LinearLink::identity(options.kind, dimension);
    link.centre = fixed_->grid.centre();
    std::vector<double> scales = inverse_scales(options, link, fixed_->grid, {}, Combination::compose);
    for (double& scale : scales) scale = 1 / scale;
    return scales;
  }

  std::shared_ptr<Image> fixed_ = constant_image({.size = {9, 7, 5}, .spacing = {2, 1, 1}}, 0);
  std::shared_ptr<Image> moving_ = constant_image({.size = {5, 5, 7}, .origin = {{100, 200, 300}}}, 0);
  ImagePair images_{fixed_, moving_};
};

TEST_F(LinearStart, CentresEvenWithoutInitialisation) {
  expect_start({}, {8, 3, 2}, {0, 0, 0});
  expect_start({.initializer = Initializer::centre_of_gravity}, {10, 2, 2}, {0, 0, 0});
  expect_start({.centre = Point{{1, 2, 3}}}, {1, 2, 3}, {0, 0, 0});
  expect_start({.centre_index = ContinuousIndex{{1, 1, 1}}, .centre = Point{{1, 2, 3}}}, {2, 1, 1},
               {0, 0, 0});
}

TEST_F(LinearStart, JoinsGeometricalCentres) {
  expect_start({.kind = LinearKind::euler, .initialize = true}, {8, 3, 2}, {94, 199, 301});
  expect_start({.kind = LinearKind::translation, .initialize = true}, Vec3::Zero(), {93.5, 199, 301});
}

TEST_F(LinearStart, HeedsMasksForGravityAndElseForAffineAndTranslation) {
  images_.fixed_mask = box_mask(fixed_->grid, {{1, 1, 1}, {3, 3, 3}});
  expect_start({.kind = LinearKind::similarity, .initialize = true}, {8, 3, 2}, {94, 199, 301});
  expect_start({.initialize = true}, {4, 2, 2}, {98, 200, 301});
  expect_start({.kind = LinearKind::translation, .initialize = true}, Vec3::Zero(), {97.5, 200, 301});

  LinearOptions gravity{.initialize = true, .initializer = Initializer::centre_of_gravity};
  expect_start(gravity, {4, 2, 2}, {97, 201, 303});
  gravity.kind = LinearKind::translation;
  expect_start(gravity, Vec3::Zero(), {97, 201, 303});
  gravity.kind = LinearKind::euler;
  expect_start(gravity, {4, 2, 2}, {97, 201, 303});
}

TEST_F(LinearStart, WeighsACtAboveItsAirAndSaysSo) {
  for (Image* image : {fixed_.get(), moving_.get()}) {
    for (float& value : image->voxels.span()) value -= 1000;
  }
  const LinearOptions options{
      .kind = LinearKind::euler, .initialize = true, .initializer = Initializer::centre_of_gravity};
  expect_start(options, {10, 2, 2}, {91, 201, 303});
  std::string said;
  images_.fixed_mask = box_mask(fixed_->grid, {{1, 1, 1}, {3, 3, 3}});
  starting_link(options, images_, {}, Combination::compose, [&](const std::string& text) { said += text; });
  EXPECT_THAT(said, ::testing::HasSubstr("no centre of gravity"));
  EXPECT_THAT(said, ::testing::HasSubstr("whole moving image, which has none"));
}

TEST_F(LinearStart, WeighsEquallyAboveAThreshold) {
  LinearOptions options{
      .initialize = true, .initializer = Initializer::centre_of_gravity, .gravity_threshold = 100};
  expect_start(options, {8, 2, 2}, {93, 201, 303});
  options.gravity_threshold = 1000;
  EXPECT_THROW(starting_link(options, images_, {}, Combination::compose), SettingError);
}

TEST_F(LinearStart, JoinsOriginsOrTops) {
  expect_start({.initialize = true, .initializer = Initializer::origins}, {2, 2, 3}, {100, 200, 300});
  expect_start({.initialize = true, .initializer = Initializer::geometry_top}, {9, 3.5, 2.5},
               {93.5, 199, 302});
}

TEST_F(LinearStart, LeavesTheShiftToAnInitialTransform) {
  const Chain initial{{LinearLink{.kind = LinearKind::translation, .parameters = {1, 2, 3}}}};
  expect_start({.initialize = true}, {9, 5, 5}, {0, 0, 0}, initial);
  expect_start({.initialize = true}, {8, 3, 2}, {0, 0, 0}, initial, Combination::add);
}

TEST_F(LinearStart, ScalesAsStated) {
  const auto are = [](const std::vector<double>& scales) { return Pointwise(DoubleNear(1e-6), scales); };
  EXPECT_THAT(scales_of({.kind = LinearKind::translation}), IsEmpty());
  EXPECT_THAT(scales_of({.kind = LinearKind::euler}), are({1e5, 1e5, 1e5, 1, 1, 1}));
  EXPECT_THAT(scales_of({.scales = {7}}, 2), are({7, 7, 7, 7, 1, 1}));
  EXPECT_THAT(scales_of({.kind = LinearKind::euler, .scales = {2, 3, 4}}, 2), are({2, 3, 4}));
  EXPECT_THAT(scales_of({.kind = LinearKind::similarity}, 2), are({1e4, 1e5, 1, 1}));
  EXPECT_THAT(scales_of({.kind = LinearKind::similarity, .scales = {7}}), are({7, 1e5, 1e5, 1, 1, 1, 1e4}));
  EXPECT_THROW(check_scales({.kind = LinearKind::euler, .scales = {1, 2}}, 3), SettingError);
  EXPECT_NO_THROW(check_scales({.kind = LinearKind::similarity, .scales = {1, 2}}, 3));
}

TEST_F(LinearStart, EstimatesScalesAsMeanSquaredLevers) {
  // The variance of n positions that are s apart is s^2 (n^2 - 1) / 12.
  const double x = 4 * 80 / 12.0;
  const double y = 4;
  const double z = 2;
  EXPECT_THAT(scales_of({.automatic_scales = true, .scales = {5}}),
              Pointwise(DoubleNear(1e-6), std::vector<double>{x, y, z, x, y, z, x, y, z, 1, 1, 1}));
  EXPECT_THAT(scales_of({.kind = LinearKind::euler, .automatic_scales = true}),
              Pointwise(DoubleNear(1e-6), std::vector<double>{y + z, x + z, x + y, 1, 1, 1}));
}

}  // namespace
}  // namespace voxwarp::testing
