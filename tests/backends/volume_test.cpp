// Filters and ranges.
#include "backends/fixture.h"
#include "reference/raster.h"

namespace voxwarp::testing {
namespace {

/// Sizes that leave SIMD tails, cross strips, bands and work-groups, or are shorter than any kernel.
std::vector<Grid> awkward_grids(Random& random) {
  std::vector<Grid> grids;
  for (const Index3& size :
       {Index3{37, 19, 11}, {131, 5, 6}, {3, 70, 2}, {1, 2, 3}, {2, 1, 67}, {9, 7, 1}, {1, 1, 1}}) {
    grids.push_back(oblique_grid(3, size, random, far_away(3)));
  }
  for (const Index3& size : {Index3{67, 141, 1}, {1, 9, 1}, {17, 1, 1}, {2, 3, 1}}) {
    grids.push_back(oblique_grid(2, size, random));
  }
  return grids;
}

/// Filters each axis by `kernel(factor)`, and keeps every `factor`th voxel if `shrink` is set.
template <class Kernel>
Filter pyramid_filter(const Grid& grid, const std::array<int, 3>& factors, bool shrink, Kernel kernel) {
  Filter filter{{}, grid};
  for (int axis = 0; axis < grid.dimension; ++axis) {
    const int factor = factors[axis];
    filter.axes[axis] = kernel(factor);
    if (!shrink) continue;
    const std::int64_t kept = std::max<std::int64_t>(1, grid.size[axis] / factor);
    const double start = static_cast<double>(grid.size[axis] - 1 - (kept - 1) * factor) / 2;
    filter.axes[axis] = subsampled(filter.axes[axis], start, factor);
    filter.grid.size[axis] = kept;
    filter.grid.spacing[axis] *= factor;
  }
  return filter;
}

AxisFilter blur(int factor) { return deriche_gaussian(factor / 2.0); }

class Volumes : public BackendTest {
 protected:
  template <class MakeFilter>
  void expect_filter_matches(MakeFilter make_filter) {
    // Voxels are up to 100, where float resolves 8e-6, and each of three passes rounds a few dozen times.
    constexpr double kVoxelTolerance = 1e-4;
    for (const Grid& grid : awkward_grids(random)) {
      SCOPED_TRACE(::testing::PrintToString(grid.size));
      const auto image = noise_image(grid, random);
      const Filter filter = make_filter(grid);
      // A recursion also has the tails that the taps cut off: 1e-5 of the kernel, over voxels 50 from the
      // mean.
      const bool may_recurse = std::any_of(filter.axes.begin(), filter.axes.end(),
                                           [](const auto& axis) { return axis.sigma > 0; });
      const auto result = backend().fetch(backend().filter(backend().hold(image), filter, {}));
      EXPECT_TRUE(same_voxels(result->grid, filter.grid));
      EXPECT_LT(
          largest_error(widened(result->voxels.span()), filtered(reference::Raster(*image), filter).values),
          kVoxelTolerance + (may_recurse ? 5e-4 : 0));
    }
  }

  void expect_range_matches(const std::shared_ptr<Image>& image, const Mask* mask) {
    const IntensityRange actual = backend().range(backend().hold(image), mask);
    const IntensityRange expected = reference::range_of(*image, mask);
    EXPECT_EQ(actual.count, expected.count);
    EXPECT_EQ(actual.lowest, expected.lowest);
    EXPECT_EQ(actual.highest, expected.highest);
    EXPECT_NEAR(actual.mean, expected.mean, 1e-4);  // Parts of the sum are taken in float.
  }

  Random random{1};
};

TEST_P(Volumes, FetchReturnsWhatWasHeld) {
  const auto image = noise_image(oblique_grid(3, {7, 5, 3}, random), random);
  const VolumePtr volume = backend().hold(image);
  EXPECT_TRUE(same_voxels(volume->grid(), image->grid));
  EXPECT_EQ(widened(backend().fetch(volume)->voxels.span()), widened(image->voxels.span()));
}

TEST_P(Volumes, Blur) {
  for (const std::array<int, 3> factors :
       {std::array{1, 4, 2}, {3, 0, 0}, {0, 2, 0}, {0, 0, 5}, {0, 0, 0}, {16, 8, 40}}) {
    SCOPED_TRACE(::testing::PrintToString(factors));
    expect_filter_matches([&](const Grid& grid) { return pyramid_filter(grid, factors, false, blur); });
  }
}

TEST_P(Volumes, BlurAndShrink) {
  for (const std::array<int, 3> factors : {std::array{2, 2, 2}, {4, 3, 1}, {1, 1, 5}, {8, 2, 3}}) {
    SCOPED_TRACE(::testing::PrintToString(factors));
    expect_filter_matches([&](const Grid& grid) { return pyramid_filter(grid, factors, true, blur); });
  }
}

TEST_P(Volumes, ShrinkWithFewerTapsThanTheStride) {
  for (const double variance : {0.0, 1.0}) {
    expect_filter_matches([&](const Grid& grid) {
      return pyramid_filter(grid, {7, 2, 3}, true, [&](int) { return discrete_gaussian(variance); });
    });
  }
}

TEST_P(Volumes, PrefilterSolvesForTheSplineThroughTheVoxels) {
  for (const Grid& grid : awkward_grids(random)) {
    const auto image = noise_image(grid, random);
    for (int order = 2; order <= 5; ++order) {
      const auto result = backend().fetch(coefficients_on(backend(), image, order));
      // The prefilter amplifies noise many times over, so the error is taken relative to its result.
      EXPECT_LT(relative_error(widened(result->voxels.span()),
                               prefiltered(reference::Raster(*image), order).values),
                5e-6)
          << "order " << order << " on " << ::testing::PrintToString(grid.size);
    }
  }
}

TEST_P(Volumes, FilteredVolumeFeedsFurtherWork) {
  const auto image = noise_image(oblique_grid(3, {37, 19, 11}, random), random);
  const Filter first = pyramid_filter(image->grid, {2, 2, 1}, true, blur);
  const Filter second = pyramid_filter(first.grid, {2, 1, 2}, true, blur);
  const VolumePtr volume = backend().filter(backend().filter(backend().hold(image), first, {}), second, {});
  const double highest = backend().range(volume, nullptr).highest;
  const std::vector<double> actual = widened(backend().fetch(volume)->voxels.span());
  EXPECT_LT(largest_error(actual, filtered(filtered(reference::Raster(*image), first), second).values), 1e-4);
  EXPECT_EQ(highest, *std::max_element(actual.begin(), actual.end()));
}

TEST_P(Volumes, RangeWithMasksOnAnyGrid) {
  std::vector<Grid> grids = awkward_grids(random);
  grids.push_back(oblique_grid(3, {21, 33, 29}, random));
  for (const Grid& grid : grids) {
    SCOPED_TRACE(::testing::PrintToString(grid.size));
    const auto image = noise_image(grid, random);
    expect_range_matches(image, nullptr);
    expect_range_matches(image, speckled_mask(grid, 0.3, random).get());
    expect_range_matches(image, blob_mask(grid_over(grid, 0.6, random), random).get());
    expect_range_matches(image, speckled_mask(grid_over(grid, 2.5, random), 0.5, random).get());
  }
}

TEST_P(Volumes, RangeOfACoarseLevelWhoseVoxelsLieBetweenThoseOfTheMask) {
  const Grid fine = oblique_grid(3, {70, 22, 14}, random, far_away(3));
  Grid coarse = fine;
  coarse.size = {35, 11, 7};
  coarse.spacing *= 2;
  coarse.origin = fine.to_point({Vec3::Constant(0.5)});
  expect_range_matches(noise_image(coarse, random), speckled_mask(fine, 0.5, random).get());
}

TEST_P(Volumes, RangeOfNegativeVoxelsAndOfNone) {
  const Grid grid = oblique_grid(3, {13, 7, 5}, random);
  const auto image = constant_image(grid, -3);
  expect_range_matches(image, nullptr);
  expect_range_matches(image, speckled_mask(grid, 0, random).get());
  expect_range_matches(image,
                       speckled_mask(oblique_grid(3, {5, 5, 5}, random, far_away(3)), 1, random).get());
}

INSTANTIATE_TEST_SUITE_P(On, Volumes, ::testing::ValuesIn(metric_backend_names()), name_of_backend);

}  // namespace
}  // namespace voxwarp::testing
