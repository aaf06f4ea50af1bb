#include "level/pyramid.h"

#include <cmath>

#include "cpu/cpu_backend.h"
#include "jobs.h"
#include "reference/raster.h"

namespace voxwarp::testing {
namespace {

std::vector<Index3> uniform_factors(std::initializer_list<std::int64_t> factors) {
  std::vector<Index3> schedule;
  for (const std::int64_t q : factors) schedule.push_back({q, q, q});
  return schedule;
}

/// ITK's recursive Gaussian along every axis, with the edge repeated.
reference::Raster blurred(reference::Raster raster, const Vec3& sigmas) {
  for (int axis = 0; axis < raster.grid.dimension; ++axis) {
    if (sigmas[axis] == 0) continue;
    const reference::Raster input = raster;
    reference::for_each_voxel(raster.grid.box(), [&](const Index3& voxel) {
      double sum = 0;
      double weights = 0;
      for (int offset = -40; offset <= 40; ++offset) {
        const double u = std::abs(offset) / sigmas[axis];
        const double weight =
            (1.3530 * std::cos(0.6681 * u) + 1.8151 * std::sin(0.6681 * u)) * std::exp(-1.3932 * u) +
            (-0.3531 * std::cos(2.0787 * u) + 0.0902 * std::sin(2.0787 * u)) * std::exp(-1.3732 * u);
        Index3 from = voxel;
        from[axis] = std::clamp<std::int64_t>(voxel[axis] + offset, 0, raster.grid.size[axis] - 1);
        sum += weight * input[from];
        weights += weight;
      }
      raster[voxel] = sum / weights;
    });
  }
  return raster;
}

/// Keeps the image's centre, and takes the nearest voxel.
reference::Raster shrunk(const reference::Raster& input, const Index3& q) {
  Grid grid = input.grid;
  Vec3 d = Vec3::Zero();
  for (int axis = 0; axis < grid.dimension; ++axis) {
    grid.size[axis] = std::max<std::int64_t>(1, input.grid.size[axis] / q[axis]);
    grid.spacing[axis] *= static_cast<double>(q[axis]);
    d[axis] = static_cast<double>(input.grid.size[axis] - 1 - (grid.size[axis] - 1) * q[axis]) / 2;
  }
  grid.origin.mm += grid.direction * d.cwiseProduct(input.grid.spacing);
  reference::Raster output(grid);
  reference::for_each_voxel(grid.box(), [&](const Index3& voxel) {
    Index3 from{};
    for (int axis = 0; axis < 3; ++axis) from[axis] = q[axis] * voxel[axis] + std::lround(d[axis]);
    output[voxel] = input[from];
  });
  return output;
}

/// Keeps the image's corner, and interpolates linearly.
reference::Raster rescaled(const reference::Raster& input, const Index3& q) {
  Grid grid = shrunk(input, q).grid;
  grid.origin.mm = input.grid.origin.mm + grid.direction * (grid.spacing - input.grid.spacing) / 2;
  Image image(input.grid);
  std::copy(input.values.begin(), input.values.end(), image.voxels.data());
  const reference::Interpolator linear(image, {InterpolatorKind::linear});
  const Affine to_input = index_to_index(grid, input.grid);
  reference::Raster output(grid);
  reference::for_each_voxel(grid.box(),
                            [&](const Index3& voxel) { output[voxel] = linear(to_input(to_vector(voxel))); });
  return output;
}

class Pyramids : public ::testing::TestWithParam<int> {
 protected:
  void expect_levels(const PyramidOptions& options, const std::vector<reference::Raster>& expected) {
    const Pyramid pyramid(options, grid_);
    const std::unique_ptr<Backend> backend = cpu::make_backend();
    const Plan plan;
    VolumeCache cache;
    KeptImages kept(0);
    for (int level = 0; level < std::ssize(expected); ++level) {
      SCOPED_TRACE(level);
      const reference::Raster made(
          *backend->fetch(pyramid.make(level, image_, {*backend, plan, cache, kept})));
      EXPECT_TRUE(same_voxels(made.grid, expected[level].grid));
      // Of a range of 100. The product cuts the kernel where 1e-5 of it is left.
      EXPECT_LT(largest_error(made.values, expected[level].values), 3e-3);
    }
  }

  Random random_{3};
  Grid grid_ = oblique_grid(GetParam(), {22, 13, GetParam() == 3 ? 9 : 1}, random_);
  std::shared_ptr<Image> image_ = noise_image(grid_, random_);
  reference::Raster original_{*image_};
};

TEST_P(Pyramids, SmoothingBlursByHalfTheFactorAndOnlyZeroLeavesAnAxisAlone) {
  expect_levels(
      {PyramidKind::smoothing, {{4, 2, 3}, {1, 1, 1}, {0, 2, 0}}},
      {blurred(original_, {2, 1, 1.5}), blurred(original_, {0.5, 0.5, 0.5}), blurred(original_, {0, 1, 0})});
}

TEST_P(Pyramids, ShrinkingKeepsTheCentreAndCorrectsItsSchedule) {
  expect_levels({PyramidKind::shrinking, {{32, 4, 2}, {3, 8, 2}, {0, 1, 1}}},
                {shrunk(original_, {32, 4, 2}), shrunk(original_, {3, 4, 2}), original_});
}

TEST_P(Pyramids, RecursiveMakesEachLevelFromTheNext) {
  const auto halved = [&](const reference::Raster& finer) {
    Filter blur{{}, finer.grid};
    for (int axis = 0; axis < GetParam(); ++axis)
      blur.axes[axis] = {{0.050882F, 0.211838F, 0.474559F, 0.211838F, 0.050882F}, -2};
    return shrunk(reference::filtered(finer, blur), {2, 2, 2});
  };
  expect_levels({PyramidKind::recursive, uniform_factors({4, 2, 2, 1})},
                {halved(halved(original_)), halved(original_), halved(original_), original_});
}

TEST_P(Pyramids, RecursiveStartsFromTheOriginalWhereFactorsDoNotDivide) {
  const auto level = [&](std::int64_t q) {
    const double variance = static_cast<double>(q * q) / 4;
    const auto weight = [&](int k) { return std::exp(-variance) * std::cyl_bessel_i(std::abs(k), variance); };
    int radius = 1;
    double sum = weight(0) + 2 * weight(1);
    while (sum < 0.9) sum += 2 * weight(++radius);
    AxisFilter kernel{{}, -radius};
    for (int k = -radius; k <= radius; ++k) kernel.taps.push_back(static_cast<float>(weight(k) / sum));
    return shrunk(reference::filtered(original_, {{kernel, kernel, kernel}, grid_}), {q, q, q});
  };
  expect_levels({PyramidKind::recursive, uniform_factors({3, 2, 1})}, {level(3), level(2), level(1)});
}

TEST_P(Pyramids, GenericKeepsTheCornerAndLeavesItsLastLevelSharp) {
  expect_levels(
      {PyramidKind::generic, {{4, 3, 2}, {1, 1, 1}, {1, 1, 1}}},
      {rescaled(blurred(original_, {2, 1.5, 1}), {4, 3, 2}), blurred(original_, {0.5, 0.5, 0.5}), original_});
  expect_levels({PyramidKind::generic, uniform_factors({1, 1})}, {original_, original_});
}

TEST_P(Pyramids, GenericTakesPhysicalSigmasThatNeverGrow) {
  const auto blurred_mm = [&](const Vec3& mm) { return blurred(original_, mm.cwiseQuotient(grid_.spacing)); };
  expect_levels({PyramidKind::generic, uniform_factors({2, 1}), {{2, 1, 1}, {1, 3, 1}}, true},
                {shrunk(blurred_mm({2, 1, 1}), {2, 2, 2}), blurred_mm({1, 1, 1})});
}

INSTANTIATE_TEST_SUITE_P(Dimensions, Pyramids, ::testing::Values(2, 3));

}  // namespace
}  // namespace voxwarp::testing
