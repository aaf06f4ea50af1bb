// The reference judges everything else, so it answers only to closed forms and finite differences.
#include <gtest/gtest.h>

#include <numbers>

#include "reference/basis.h"
#include "reference/descent.h"
#include "reference/raster.h"
#include "reference/transform.h"
#include "support/builders.h"

namespace voxwarp::reference {
namespace {

using testing::Random;

constexpr double kQuarterTurn = std::numbers::pi / 2;
constexpr double kRounding = 1e-11;

Image row_of(const std::vector<float>& values) {
  Image image({.dimension = 2, .size = {std::ssize(values), 1, 1}});
  std::copy(values.begin(), values.end(), image.voxels.data());
  return image;
}

TEST(Basis, HasTheTabulatedValues) {
  const double at_0_1_2[6][3] = {{1, 0, 0},
                                 {1, 0, 0},
                                 {6 / 8.0, 1 / 8.0, 0},
                                 {4 / 6.0, 1 / 6.0, 0},
                                 {230 / 384.0, 76 / 384.0, 1 / 384.0},
                                 {66 / 120.0, 26 / 120.0, 1 / 120.0}};
  for (int order = 0; order <= 5; ++order) {
    for (int x = -2; x <= 2; ++x) EXPECT_NEAR(bspline(order, x), at_0_1_2[order][std::abs(x)], kRounding);
  }
}

TEST(Basis, SumsToOneOverItsSupport) {
  for (int order = 0; order <= 5; ++order) {
    for (const double x : {-0.5, -0.2, 0.0, 3.5, 7.81}) {
      double sum = 0;
      for (int k = 0; k <= order; ++k)
        sum += bspline(order, x - static_cast<double>(support_start(order, x) + k));
      EXPECT_NEAR(sum, 1, kRounding) << "order " << order << " at " << x;
    }
  }
}

TEST(Transform, LinearLinksFollowElastixConventions) {
  const auto error = [](LinearLink link, const Vec3& from, const Vec3& to) {
    link.centre.mm = {10, 20, link.dimension == 3 ? 30.0 : 0.0};
    return (Transform({{link}})(link.centre.mm + from) - link.centre.mm - to).norm();
  };
  using Kind = LinearKind;
  EXPECT_LT(error({Kind::translation, 3, false, {}, {1, 2, 3}}, {1, 1, 1}, {2, 3, 4}), kRounding);
  EXPECT_LT(error({Kind::euler, 2, false, {}, {kQuarterTurn, 5, 0}}, {1, 0, 0}, {5, 1, 0}), kRounding);
  const std::vector<double> about_x_and_y{kQuarterTurn, kQuarterTurn, 0, 0, 0, 0};
  EXPECT_LT(error({Kind::euler, 3, false, {}, about_x_and_y}, {1, 0, 0}, {0, 1, 0}), kRounding);
  EXPECT_LT(error({Kind::euler, 3, true, {}, about_x_and_y}, {1, 0, 0}, {0, 0, -1}), kRounding);
  EXPECT_LT(error({Kind::similarity, 2, false, {}, {2, kQuarterTurn, 5, 0}}, {1, 0, 0}, {5, 2, 0}),
            kRounding);
  EXPECT_LT(error({Kind::similarity, 3, false, {}, {0.5, 0.5, 0.5, 0, 0, 7, 2}}, {1, 2, 3}, {6, 2, 11}),
            kRounding);
  EXPECT_LT(error({Kind::affine, 2, false, {}, {1, 2, 3, 4, 5, 6}}, {1, 10, 0}, {26, 49, 0}), kRounding);
}

TEST(Transform, ComposesOrAdds) {
  const LinearLink shift{LinearKind::translation, 2, false, {}, {1, 0}};
  const LinearLink twice{LinearKind::similarity, 2, false, {}, {2, 0, 0, 0}};
  EXPECT_EQ(Transform({{shift}, {twice, Combination::compose}})({3, 1, 0}), Vec3(8, 2, 0));
  EXPECT_EQ(Transform({{shift}, {twice, Combination::add}})({3, 1, 0}), Vec3(7, 2, 0));
}

TEST(Transform, SplineReproducesAPolynomialOnItsSupportOnly) {
  for (int order = 1; order <= 3; ++order) {
    SplineLink spline{{.dimension = 2, .size = {7, 6, 1}, .spacing = {2, 2, 1}}, order};
    spline.parameters.resize(2 * spline.lattice.count());
    for_each_voxel(spline.lattice.box(), [&](const Index3& point) {
      spline.parameters[offset_of(point, spline.lattice.size)] = static_cast<double>(4 * point[0] * point[1]);
    });
    const Transform transform({{spline}});  // (x + x y, y)
    EXPECT_LT((transform({5.3, 4.1, 0}) - Vec3(5.3 + 5.3 * 4.1, 4.1, 0)).norm(), kRounding);
    EXPECT_NEAR(transform.bending_energy({5.3, 4.1, 0}), 2, kRounding);
    const Vec3 first(4, order - 1, 0);
    const Vec3 end(4, 10 - (order - 1), 0);
    EXPECT_NEAR(transform(first)[0], 4 + 4 * first[1], kRounding);
    EXPECT_EQ(transform(end), end);
  }
}

TEST(Transform, DerivativesMatchFiniteDifferences) {
  constexpr double kStep = 1e-5;
  Random random(1);
  for (const int dimension : {2, 3}) {
    const Grid grid = testing::oblique_grid(dimension, {21, 17, dimension == 3 ? 13 : 1}, random);
    const Transform transform(testing::random_chain(grid, random));
    for (int trial = 0; trial < 20; ++trial) {
      const Vec3 x = random.vector(dimension, 6);
      const Expansion here = transform.expand(x);
      EXPECT_LT((here.value - transform(x)).norm(), kRounding);
      for (int axis = 0; axis < dimension; ++axis) {
        const Expansion after = transform.expand(x + kStep * Vec3::Unit(axis));
        const Expansion before = transform.expand(x - kStep * Vec3::Unit(axis));
        EXPECT_LT(((after.value - before.value) / (2 * kStep) - here.jacobian.col(axis)).norm(), 1e-7);
        const Mat3 second = (after.jacobian - before.jacobian) / (2 * kStep);
        for (int c = 0; c < 3; ++c) EXPECT_LT((second.row(c) - here.hessians[c].row(axis)).norm(), 1e-7);
      }
    }
  }
}

TEST(Interpolator, PassesThroughEveryVoxel) {
  Random random(2);
  for (const Index3& size : {Index3{9, 5, 4}, Index3{1, 2, 3}}) {
    const auto image = testing::noise_image({.size = size}, random);
    for (int order = 0; order <= 5; ++order) {
      const Interpolator spline(*image, {InterpolatorKind::spline, order});
      for_each_voxel(image->grid.box(), [&](const Index3& voxel) {
        EXPECT_NEAR(spline(to_vector(voxel)), image->at(voxel[0], voxel[1], voxel[2]), 1e-9);
      });
    }
  }
}

TEST(Interpolator, KindsDifferAtTheEdgeAndInTheirGradients) {
  const Image image = row_of({10, 20, 60});
  const Interpolator nearest(image, {InterpolatorKind::nearest});
  const Interpolator linear(image, {InterpolatorKind::linear});
  const Interpolator spline(image, {InterpolatorKind::spline, 1});
  EXPECT_EQ(nearest({0.5, 0, 0}), 20);
  EXPECT_EQ(nearest.gradient({1.2, 0, 0}), Vec3(25, 0, 0));
  EXPECT_NEAR(linear({1.25, 0, 0}), 30, kRounding);
  EXPECT_NEAR(linear({-0.25, 0, 0}), 10, kRounding);
  EXPECT_NEAR(spline({-0.25, 0, 0}), 12.5, kRounding);
  EXPECT_NEAR(spline.gradient({2.25, 0, 0})[0], -40, 1e-6);
  EXPECT_TRUE(spline.covers({-0.5, 0, 0}));
  EXPECT_FALSE(spline.covers({2.5, 0, 0}));
}

TEST(Raster, FilterRepeatsOrMirrorsTheEdge) {
  const Raster row(row_of({4, 8, 16, 32, 64}));
  Filter filter{{AxisFilter{{0.25, 0.5, 0.25}, -1, 2, Edge::repeat}}, {.dimension = 2, .size = {3, 1, 1}}};
  EXPECT_EQ(filtered(row, filter).values, (std::vector<double>{5, 18, 56}));
  filter.axes[0].edge = Edge::mirror;
  EXPECT_EQ(filtered(row, filter).values, (std::vector<double>{6, 18, 48}));
}

TEST(Raster, RangeCoversTheVoxelsInTheMask) {
  Image coarse = row_of({0, 1, 1, 0});
  coarse.grid.spacing[0] = 2;
  coarse.grid.origin.mm[0] = 0.5;
  const Mask mask(coarse);
  const IntensityRange range = range_of(row_of({0, 1, 2, 3, 4, 5, 6, 7}), &mask);
  EXPECT_EQ(range.lowest, 2);
  EXPECT_EQ(range.highest, 5);
  EXPECT_EQ(range.mean, 3.5);
  EXPECT_EQ(range.count, 4);
}

TEST(Similarity, HasItsClosedForms) {
  const Intensities opposed{{0, 0, 10, 10}, {30, 30, 10, 10}, {0, 10}, {10, 30}};
  const Intensities unrelated{{0, 0, 10, 10}, {10, 30, 10, 30}, {0, 10}, {10, 30}};
  EXPECT_NEAR(similarity({}, opposed), 450, kRounding);
  EXPECT_NEAR(similarity({.normalize = true}, opposed), 50, kRounding);
  EXPECT_NEAR(similarity({SimilarityKind::correlation}, opposed), 1, kRounding);
  EXPECT_NEAR(similarity({SimilarityKind::correlation}, unrelated), 0, kRounding);
  EXPECT_NEAR(similarity({.kind = SimilarityKind::correlation, .subtract_mean = false}, opposed),
              -1 / std::sqrt(10), kRounding);
  for (int order = 0; order <= 3; ++order) {
    SimilarityOptions options{.kind = SimilarityKind::mutual_information,
                              .fixed_axis = {.kernel_order = order},
                              .moving_axis = {.kernel_order = 3 - order}};
    EXPECT_NEAR(similarity(options, opposed), -std::log(2), kRounding);
    EXPECT_NEAR(similarity(options, unrelated), 0, kRounding);
    options.kind = SimilarityKind::normalized_mutual_information;
    EXPECT_NEAR(similarity(options, unrelated), -1, kRounding);
  }
  EXPECT_NEAR(
      similarity({.kind = SimilarityKind::normalized_mutual_information, .moving_axis = {.kernel_order = 0}},
                 opposed),
      -2, kRounding);
}

TEST(Cost, ShiftedRampHasItsClosedForm) {
  const auto ramp = std::make_shared<Image>(row_of({0, 3, 6, 9, 12}));
  const LinearLink shift{LinearKind::translation, 2, false, {}, {0.75, 0}};
  const Cost cost(
      {ramp, ramp, {.sampler = {SamplerKind::full}, .active = {shift}, .similarity = SimilarityOptions{}}});
  EXPECT_NEAR(cost.value(), 9 * 0.75 * 0.75, kRounding);
  EXPECT_NEAR(cost.slope(std::vector<double>{1, 0}), 18 * 0.75, 1e-6);
  EXPECT_EQ(cost.valid_share(), 0.8);
}

TEST(Cost, SlopeIsThatOfTheValue) {
  constexpr double kStep = 1e-6;
  Random random(3);
  MetricProblem problem = testing::metric_problem(2, {23, 19, 1}, random);
  problem.spec.active = testing::random_spline(3, problem.fixed->grid, random);
  problem.spec.interpolation.order = 3;
  problem.spec.similarity->kind = SimilarityKind::mutual_information;
  problem.spec.bending_weight = 10;
  std::vector<double> direction(problem.spec.active.parameters().size());
  for (double& component : direction) component = random.uniform(-1, 1);
  const auto value_at = [&](double step) {
    MetricProblem moved = problem;
    for (std::size_t i = 0; i < direction.size(); ++i)
      moved.spec.active.parameters()[i] += step * direction[i];
    return Cost(moved).value();
  };
  EXPECT_NEAR(Cost(problem).slope(direction), (value_at(kStep) - value_at(-kStep)) / (2 * kStep), 1e-6);
}

TEST(Walk, TimeAdvancesWhenTheGradientTurnsBack) {
  const portable::DescentRule rule{.a = 6,
                                   .offset = 2,
                                   .alpha = 1,
                                   .adaptive = 1,
                                   .sigmoid_max = 1,
                                   .sigmoid_min = -0.5,
                                   .sigmoid_scale = 1e-8F};
  Walk walk{{0}};
  for (const float gradient : {1.0F, -2.0F, -4.0F}) walk.step(rule, {}, {&gradient, 1});
  EXPECT_NEAR(walk.parameters[0], -2 * 1 + 2 * 2 + 1.5 * 4, kRounding);
  EXPECT_NEAR(walk.time, 0.5, kRounding);
  EXPECT_NEAR(Walk::sigmoid(rule, 0), 0, kRounding);
}

}  // namespace
}  // namespace voxwarp::reference
