// Links, chains, and the form in which kernels run them.
#include "reference/transform.h"

#include <gtest/gtest.h>

#include "core/mapping.h"
#include "reference/raster.h"
#include "support/builders.h"

namespace voxwarp::testing {
namespace {

class Transforms : public ::testing::TestWithParam<int> {
 protected:
  std::vector<LinearLink> linear_links() {
    std::vector<LinearLink> links;
    for (const LinearKind kind : {LinearKind::translation, LinearKind::similarity, LinearKind::affine,
                                  LinearKind::euler, LinearKind::euler}) {
      LinearLink link = LinearLink::identity(kind, dimension);
      link.centre.mm = random.vector(dimension, 10);
      for (double& parameter : link.parameters) parameter += random.uniform(-0.5, 0.5);
      links.push_back(link);
    }
    links.back().zyx = true;
    return links;
  }

  const int dimension = GetParam();
  Random random{1};
  const Grid grid = oblique_grid(dimension, {31, 23, dimension == 3 ? 17 : 1}, random, far_away(dimension));
};

TEST_P(Transforms, IdentityMovesNothing) {
  const Vec3 x = random.vector(dimension, 10);
  for (const LinearLink& link : linear_links()) {
    const LinearLink identity = LinearLink::identity(link.kind, dimension);
    EXPECT_EQ(reference::Transform({{identity}})(x), x);
    EXPECT_EQ(identity.affine()(x), x);
  }
}

TEST_P(Transforms, LinearLinksMatchTheReference) {
  for (const LinearLink& link : linear_links()) {
    const reference::Expansion expected = reference::Transform({{link}}).expand(Vec3::Zero());
    EXPECT_LT((link.affine().matrix - expected.jacobian).norm(), 1e-13);
    EXPECT_LT((link.affine().offset - expected.value).norm(), 1e-12);
  }
}

TEST_P(Transforms, DerivativesMatchFiniteDifferences) {
  constexpr double kStep = 1e-6;
  for (const LinearLink& link : linear_links()) {
    for (int parameter = 0; parameter < std::ssize(link.parameters); ++parameter) {
      const Vec3 x = random.vector(dimension, 10);
      const auto mapped = [&](double step) {
        LinearLink moved = link;
        moved.parameters[parameter] += step;
        return reference::Transform({{moved}})(x);
      };
      const Vec3 expected = (mapped(kStep) - mapped(-kStep)) / (2 * kStep);
      EXPECT_LT((link.derivative(parameter)(x - link.centre.mm) - expected).norm(), 1e-7)
          << "kind " << static_cast<int>(link.kind) << ", parameter " << parameter;
    }
  }
}

TEST_P(Transforms, ChainsMatchTheReferenceOnAndOffTheirLattices) {
  const Chain chain = random_chain(grid, random);
  EXPECT_FALSE(is_linear(chain));
  EXPECT_TRUE(is_linear({chain[0], chain[2]}));
  std::vector<Point> points(500);
  for (Point& point : points) point.mm = grid.centre().mm + random.vector(dimension, 20);
  const std::vector<Point> mapped = map_points(chain, points);
  const reference::Transform expected(chain);
  for (std::size_t i = 0; i < points.size(); ++i) {
    EXPECT_LT((mapped[i].mm - expected(points[i].mm)).norm(), 1e-8);  // Double resolves 1e-10 mm out here.
  }
}

TEST_P(Transforms, LatticeHoldsTheStartOfItsSupportButNotTheEnd) {
  for (int order = 1; order <= 3; ++order) {
    SplineLink spline{{dimension, {6, 6, dimension == 3 ? 6 : 1}}, order};
    spline.parameters.assign(dimension * spline.lattice.count(), 1);
    const auto shift_at = [&](double x) {
      return map_point({{spline}}, {{x, 2, dimension == 3 ? 2.0 : 0.0}}).mm[0] - x;
    };
    const double margin = (order - 1) / 2.0;
    EXPECT_EQ(shift_at(margin - 1e-9), 0);
    EXPECT_NEAR(shift_at(margin), 1, 1e-12);
    EXPECT_NEAR(shift_at(5 - margin - 1e-9), 1, 1e-12);
    EXPECT_EQ(shift_at(5 - margin), 0);
  }
}

TEST_P(Transforms, ResidentLayoutKeepsEveryParameter) {
  for (const Link& link : random_chain(grid, random)) {
    const std::vector<float> resident = to_resident(link, link.parameters(), -99);
    EXPECT_EQ(std::ssize(resident), resident_size(link));
    EXPECT_EQ(std::count(resident.begin(), resident.end(), -99),
              resident_size(link) - std::ssize(link.parameters()));
    EXPECT_LT(largest_error(from_resident(link, resident), link.parameters()), 1e-7);
    EXPECT_LT(largest_error(resident_result(link, resident_start(link)).parameters(), link.parameters()),
              1e-7);
  }
}

TEST_P(Transforms, BoundHoldsEveryMappedVoxel) {
  constexpr double kRoundingVoxels = 1e-4;  // The bound is made from the floats that kernels read.
  const Affine to_moving = grid_over(grid, 0.8, random).point_to_index();
  for (int trial = 0; trial < 100; ++trial) {
    Chain chain = random_chain(grid, random);
    chain.resize(random.integer(0, std::ssize(chain)));
    Box box;
    for (int axis = 0; axis < 3; ++axis) {
      box.start[axis] = random.integer(0, grid.size[axis] - 1);
      box.size[axis] = random.integer(1, std::min<std::int64_t>(9, grid.size[axis] - box.start[axis]));
    }
    const Bounds bound = Mapping(grid, chain).bound(box, to_moving);
    const reference::Transform transform(chain);
    double outside = 0;
    reference::for_each_voxel(box, [&](const Index3& voxel) {
      const Vec3 at = to_moving(transform(grid.to_point({to_vector(voxel)}).mm));
      outside = std::max({outside, (bound.lower - at).maxCoeff(), (at - bound.upper).maxCoeff()});
    });
    EXPECT_LT(outside, kRoundingVoxels) << "trial " << trial;
  }
}

TEST_P(Transforms, BoundIgnoresDistantControlPoints) {
  Link link = random_spline(3, grid, random, Combination::compose, 2);
  link.parameters().front() = 1000;
  const Box box{{14, 10, dimension == 3 ? 8 : 0}, {1, 1, 1}};
  const Bounds bound = Mapping(grid, {link}).bound(box, grid.point_to_index());
  EXPECT_LT((bound.upper - bound.lower).maxCoeff(), 7);
}

INSTANTIATE_TEST_SUITE_P(InDimension, Transforms, ::testing::Values(2, 3),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace voxwarp::testing
