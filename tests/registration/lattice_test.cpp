#include "level/lattice.h"

#include "jobs.h"
#include "reference/basis.h"
#include "reference/raster.h"

namespace voxwarp::testing {
namespace {

/// The lattice with spacing `h` over an image, by elastix's formulas.
Grid stated_lattice(Grid image, const Vec3& h, int order) {
  Vec3 overhang = Vec3::Zero();
  for (int axis = 0; axis < image.dimension; ++axis) {
    const auto n = static_cast<double>(image.size[axis]);
    const double count = std::ceil(n * image.spacing[axis] / h[axis]) + order;
    overhang[axis] = ((count - 1) * h[axis] - (n - 1) * image.spacing[axis]) / 2;
    image.size[axis] = static_cast<std::int64_t>(count);
    image.spacing[axis] = h[axis];
  }
  image.origin.mm -= image.direction * overhang;
  return image;
}

/// Reads coefficients as a mirrored cubic spline that is zero off its lattice.
double mirrored_cubic(const double* coefficients, const Grid& lattice, const Vec3& at) {
  Box support{{0, 0, 0}, {1, 1, 1}};
  for (int axis = 0; axis < lattice.dimension; ++axis) {
    if (at[axis] < -0.5 || at[axis] >= static_cast<double>(lattice.size[axis]) - 0.5) return 0;
    support.start[axis] = reference::support_start(3, at[axis]);
    support.size[axis] = 4;
  }
  double sum = 0;
  reference::for_each_voxel(support, [&](Index3 point) {
    double weight = 1;
    for (int axis = 0; axis < lattice.dimension; ++axis) {
      weight *= reference::bspline(3, at[axis] - static_cast<double>(point[axis]));
      point[axis] = reference::mirrored(point[axis], lattice.size[axis]);
    }
    sum += weight * coefficients[reference::offset_of(point, lattice.size)];
  });
  return sum;
}

class Lattices : public ::testing::TestWithParam<int> {
 protected:
  Random random_{4};
  Grid fixed_ = oblique_grid(GetParam(), {31, 24, GetParam() == 3 ? 17 : 1}, random_);
};

TEST_P(Lattices, CoverTheFixedImageAboutItsCentre) {
  for (const int order : {1, 2, 3}) {
    SplineOptions options{.order = order, .final_spacing = {5, 7, 4}};
    EXPECT_TRUE(same_voxels(spline_shape(options, {2, 1.5, 1}, fixed_, fixed_).lattice,
                            stated_lattice(fixed_, {10, 10.5, 4}, order)));
    options.in_voxels = true;
    EXPECT_TRUE(same_voxels(spline_shape(options, Vec3::Ones(), fixed_, fixed_).lattice,
                            stated_lattice(fixed_, fixed_.spacing.cwiseProduct(Vec3(5, 7, 4)), order)));
  }
}

TEST_P(Lattices, StretchOverTheInitialTransformUnderComposeOnly) {
  const Link linear = random_linear(LinearKind::affine, fixed_, random_);
  for (const Chain& initial : {Chain{linear}, Chain{linear, random_spline(3, fixed_, random_)}}) {
    Bounds box{Vec3::Constant(1e9), Vec3::Constant(-1e9)};
    reference::for_each_voxel(fixed_.box(), [&](const Index3& voxel) {
      bool on_boundary = false;
      for (int axis = 0; axis < GetParam(); ++axis)
        on_boundary = on_boundary || voxel[axis] == 0 || voxel[axis] == fixed_.size[axis] - 1;
      if (!on_boundary) return;
      const Vec3 at =
          fixed_.direction.transpose() * map_point(initial, fixed_.to_point({to_vector(voxel)})).mm;
      box = {box.lower.cwiseMin(at), box.upper.cwiseMax(at)};
    });
    Grid stretched = fixed_;
    stretched.origin.mm = fixed_.direction * box.lower;
    for (int axis = 0; axis < GetParam(); ++axis)
      stretched.spacing[axis] =
          (box.upper[axis] - box.lower[axis]) / static_cast<double>(fixed_.size[axis] - 1);

    const Grid domain = lattice_domain(fixed_, initial, Combination::compose);
    EXPECT_TRUE(
        same_voxels(spline_shape({}, Vec3::Ones(), fixed_, domain).lattice,
                    stated_lattice(stretched, 8 * stretched.spacing.cwiseQuotient(fixed_.spacing), 3)));
    EXPECT_TRUE(same_voxels(lattice_domain(fixed_, initial, Combination::add), fixed_));
  }
}

TEST_P(Lattices, RefineByEvaluatingAndPrefiltering) {
  for (const int order : {1, 2, 3}) {
    SplineLink coarser = spline_shape({.order = order}, Vec3::Constant(1.7), fixed_, fixed_);
    coarser.parameters = starting_points(coarser, nullptr);
    ASSERT_EQ(coarser.parameters, std::vector<double>(coarser.lattice.count() * GetParam()));
    for (double& parameter : coarser.parameters) parameter = random_.uniform(-3, 3);
    EXPECT_EQ(starting_points(coarser, &coarser), coarser.parameters);

    const SplineLink finer = spline_shape({.order = order}, Vec3::Ones(), fixed_, fixed_);
    const Affine to_coarser = index_to_index(finer.lattice, coarser.lattice);
    std::vector<double> expected;
    for (int component = 0; component < GetParam(); ++component) {
      reference::Raster samples(finer.lattice);
      reference::for_each_voxel(finer.lattice.box(), [&](const Index3& point) {
        samples[point] = mirrored_cubic(&coarser.parameters[component * coarser.lattice.count()],
                                        coarser.lattice, to_coarser(to_vector(point)));
      });
      const std::vector<double> coefficients = reference::prefiltered(samples, order).values;
      expected.insert(expected.end(), coefficients.begin(), coefficients.end());
    }
    EXPECT_LT(largest_error(starting_points(finer, &coarser), expected), 1e-5) << "order " << order;
  }
}

TEST_P(Lattices, SlowTheirPassiveEdge) {
  const Grid lattice{.dimension = GetParam(), .size = {7, 6, GetParam() == 3 ? 5 : 1}};
  const std::vector<double> scales = passive_edge_scales(lattice, 2);
  const std::int64_t free = GetParam() * 3 * 2;
  EXPECT_EQ(std::count(scales.begin(), scales.end(), 1), free);
  EXPECT_EQ(std::count(scales.begin(), scales.end(), 1e-4), GetParam() * lattice.count() - free);
  EXPECT_EQ(scales[reference::offset_of({2, 2, GetParam() == 3 ? 2 : 0}, lattice.size)], 1);
  EXPECT_THAT(passive_edge_scales(lattice, 0), IsEmpty());
  EXPECT_NO_THROW(check_passive_edge(lattice, 2));
  EXPECT_THROW(check_passive_edge(lattice, 3), SettingError);
}

TEST_P(Lattices, RefuseAnAbsurdSpacing) {
  EXPECT_THAT([&] { spline_shape({.final_spacing = Vec3::Constant(1e-3)}, Vec3::Ones(), fixed_, fixed_); },
              ThrowsMessage<SettingError>(HasSubstr("FinalGridSpacingInPhysicalUnits")));
}

INSTANTIATE_TEST_SUITE_P(Dimensions, Lattices, ::testing::Values(2, 3));

}  // namespace
}  // namespace voxwarp::testing
