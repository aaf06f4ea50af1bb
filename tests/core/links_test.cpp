// Fields, spline kernels and inverses on the host, and the dilation of rigidity images.
#include <gtest/gtest.h>

#include "core/error.h"
#include "core/inverse.h"
#include "core/mapping.h"
#include "core/rigidity.h"
#include "reference/raster.h"
#include "reference/transform.h"
#include "support/builders.h"

namespace voxwarp::testing {
namespace {

std::vector<Point> points_around(const Grid& grid, double reach, Random& random) {
  std::vector<Point> points(400);
  for (Point& point : points) {
    point = grid.to_point({(to_vector(grid.size) - Vec3::Ones())
                               .cwiseProduct(Vec3::Constant(0.5) + random.vector(grid.dimension, reach))});
  }
  return points;
}

double farthest(const std::vector<Point>& a, const std::vector<Point>& b) {
  double largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) largest = std::max(largest, (a[i].mm - b[i].mm).norm());
  return largest;
}

Grid some_grid(int dimension, Random& random) {
  return oblique_grid(dimension, {41, 37, dimension == 3 ? 31 : 1}, random, far_away(dimension));
}

TEST(Links, MapPointsAsTheReferenceDoes) {
  Random random(1);
  for (const int dimension : {2, 3}) {
    const Grid grid = some_grid(dimension, random);
    Chain chain{random_linear(LinearKind::affine_log, grid, random),
                random_field(0, grid, random, Combination::add),
                random_linear(LinearKind::affine_dti, grid, random), random_field(1, grid, random)};
    for (const KernelKind kind : {KernelKind::thin_plate, KernelKind::volume, KernelKind::elastic_body,
                                  KernelKind::elastic_body_reciprocal}) {
      chain.push_back(random_kernel({kind, 0.3, 0.25}, grid, random));
    }
    const reference::Transform expected(chain);
    std::vector<Point> points = points_around(grid, 0.7, random);
    const std::vector<Point> mapped = map_points(chain, points);
    for (Point& point : points) point.mm = expected(point.mm);
    EXPECT_LT(farthest(mapped, points), 1e-6);
  }
}

TEST(Links, AffineLogOfAHalfTurnIsThatTurn) {
  LinearLink link = LinearLink::identity(LinearKind::affine_log, 2);
  link.parameters = {0, -3, 3, 0, 0, 0};
  EXPECT_LT((link.affine()(Vec3(1, 0, 0)) - Vec3(std::cos(3), std::sin(3), 0)).norm(), 1e-13);
}

TEST(Links, AKernelReachesItsTargetsInAnyUnitAndFromOnePlane) {
  for (const double unit : {1e-4, 1.0, 1e4}) {
    Random random(2);
    std::vector<Point> landmarks(9);
    std::vector<Point> targets;
    std::vector<double> parameters;
    for (Point& landmark : landmarks) {
      landmark.mm = random.vector(2, 50 * unit);
      targets.push_back({landmark.mm + random.vector(3, unit)});
      for (const double coordinate : targets.back().mm) parameters.push_back(coordinate);
    }
    const KernelLink link{std::make_shared<KernelSpline>(KernelOptions{KernelKind::volume}, 3, landmarks),
                          parameters};
    EXPECT_LT(farthest(map_points({{link}}, landmarks), targets), 1e-8 * unit);
  }
}

TEST(Links, ATileOfAFieldStaysWithinItsBound) {
  Random random(3);
  const Grid grid = some_grid(3, random);
  const Chain chain{random_field(1, grid, random), random_field(0, grid, random)};
  const Mapping mapping(grid, chain);
  for (int trial = 0; trial < 50; ++trial) {
    const Box tile{{random.integer(0, 38), random.integer(0, 34), random.integer(0, 28)}, {3, 2, 1}};
    const Bounds bounds = mapping.bound(tile, grid.point_to_index());
    reference::for_each_voxel(tile, [&](const Index3& voxel) {
      const Vec3 at = grid.to_index(map_point(chain, grid.to_point({to_vector(voxel)}))).voxels;
      EXPECT_GT(std::min((at - bounds.lower).minCoeff(), (bounds.upper - at).minCoeff()), -1e-4);
    });
  }
}

TEST(Inverse, BringsPointsBackThroughEveryKindOfLink) {
  Random random(4);
  for (const int dimension : {2, 3}) {
    const Grid grid = some_grid(dimension, random);
    LinearLink flip = LinearLink::identity(LinearKind::affine, dimension);
    flip.parameters[0] = -1000;
    flip.centre = grid.centre();
    const Chain chain{random_spline(3, grid, random),
                      random_linear(LinearKind::affine, grid, random, Combination::add),
                      random_field(1, grid, random),
                      random_kernel({}, grid, random),
                      {flip}};
    const std::vector<Point> points = points_around(grid, 0.25, random);
    EXPECT_LT(farthest(invert_points(chain, dimension, map_points(chain, points)), points), 1e-6);
  }
}

TEST(Inverse, PrefersThePointThatTheLatticeMoved) {
  SplineLink spline{.lattice = {.dimension = 2, .size = {8, 8, 1}, .spacing = {10, 10, 1}}};
  spline.parameters.assign(128, 0);
  std::fill_n(spline.parameters.begin(), 64, 4);  // It displaces x from 10 to 60.
  const std::vector<Point> found = invert_points({{spline}}, 2, {{{62, 30, 0}}, {{70, 30, 0}}, {{5, 30, 0}}});
  EXPECT_LT(farthest(found, {{{58, 30, 0}}, {{70, 30, 0}}, {{5, 30, 0}}}), 1e-9);
}

TEST(Inverse, OfASingularMatrixIsAnError) {
  LinearLink flat = LinearLink::identity(LinearKind::affine, 2);
  flat.parameters = {1, 2, 2, 4, 0, 0};
  EXPECT_THROW(invert_points({{flat}}, 2, {{}}), InputError);
}

TEST(Dilation, TakesTheLargestVoxelInAnEllipsoid) {
  Random random(5);
  const Grid grid = oblique_grid(3, {13, 9, 7}, random);
  const auto image = noise_image(grid, random);
  for (float& voxel : image->voxels.span()) voxel = voxel > 98 ? voxel : 0;
  for (const Index3& radius : {Index3{0, 0, 0}, {3, 2, 1}, {1, 20, 2}}) {
    std::vector<float> expected(grid.count());
    reference::for_each_voxel(grid.box(), [&](const Index3& at) {
      reference::for_each_voxel(grid.box(), [&](const Index3& from) {
        if ((to_vector(at) - to_vector(from)).cwiseQuotient(to_vector(radius) + Vec3::Constant(0.5)).norm() >
            1)
          return;
        float& largest = expected[reference::offset_of(at, grid.size)];
        largest = std::max(largest, image->at(from[0], from[1], from[2]));
      });
    });
    EXPECT_EQ(widened(dilated(*image, radius)->voxels.span()), widened(expected));
    EXPECT_EQ(dilated_at(grid, *image, radius), expected);
  }
}

}  // namespace
}  // namespace voxwarp::testing
