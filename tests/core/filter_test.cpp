#include <gtest/gtest.h>

#include <numbers>
#include <numeric>

#include "reference/basis.h"
#include "reference/raster.h"
#include "support/builders.h"

namespace voxwarp::testing {
namespace {

double sum_of(const AxisFilter& filter) {
  return std::accumulate(filter.taps.begin(), filter.taps.end(), 0.0);
}

TEST(Filter, DiscreteGaussianHasTheTapsOfItksRecursivePyramid) {
  const AxisFilter filter = discrete_gaussian(1);
  EXPECT_EQ(filter.first, -2);
  EXPECT_EQ(filter.edge, Edge::repeat);
  EXPECT_LT(
      largest_error(widened(filter.taps), std::vector{0.050882, 0.211838, 0.474559, 0.211838, 0.050882}),
      1e-6);
}

TEST(Filter, DiscreteGaussianHasARadiusOf1To32) {
  EXPECT_TRUE(discrete_gaussian(0).is_identity());
  EXPECT_EQ(discrete_gaussian(0.01).first, -1);
  const AxisFilter widest = discrete_gaussian(2048.0 * 2048.0);
  EXPECT_EQ(widest.first, -32);
  EXPECT_NEAR(widest.taps.front(), 1.0 / 65, 1e-5);
  EXPECT_NEAR(sum_of(widest), 1, 1e-6);
}

TEST(Filter, DericheKernelIsCloseToAGaussian) {
  EXPECT_TRUE(deriche_gaussian(0).is_identity());
  for (const double sigma : {1.0, 2.5, 16.0}) {
    const AxisFilter filter = deriche_gaussian(sigma);
    EXPECT_EQ(filter.edge, Edge::repeat);
    EXPECT_NEAR(sum_of(filter), 1, 1e-6);
    const double peak = 1 / (sigma * std::sqrt(2 * std::numbers::pi));
    for (int k = 0; k < std::ssize(filter.taps); ++k) {
      const double u = (filter.first + k) / sigma;
      EXPECT_NEAR(filter.taps[k], peak * std::exp(-u * u / 2),
                  0.005 * peak);  // The quality of Deriche's fit.
    }
  }
}

TEST(Filter, DericheKernelIsCutWhereItsTailsNoLongerMatter) {
  constexpr int kRadius = 100;
  for (const double sigma : {0.5, 4.0}) {
    std::vector<double> uncut;
    for (int offset = -kRadius; offset <= kRadius; ++offset) {
      const double u = std::abs(offset) / sigma;
      uncut.push_back(
          (1.3530 * std::cos(0.6681 * u) + 1.8151 * std::sin(0.6681 * u)) * std::exp(-1.3932 * u) +
          (-0.3531 * std::cos(2.0787 * u) + 0.0902 * std::sin(2.0787 * u)) * std::exp(-1.3732 * u));
    }
    const double sum = std::accumulate(uncut.begin(), uncut.end(), 0.0);
    for (double& tap : uncut) tap /= sum;
    const AxisFilter filter = deriche_gaussian(sigma);
    std::vector<double> padded(uncut.size());
    std::copy(filter.taps.begin(), filter.taps.end(), padded.begin() + kRadius + filter.first);
    EXPECT_LT(largest_error(padded, uncut), 1e-5);
  }
}

TEST(Filter, SubsamplingKeepsOrAveragesOutputs) {
  Random random(1);
  const reference::Raster row(*noise_image({.size = {20, 1, 1}}, random));
  const std::vector<double> blurred = filtered(row, {{discrete_gaussian(1)}, row.grid}).values;
  const auto every_third = [&](double start) {
    return filtered(row, {{subsampled(discrete_gaussian(1), start, 3)}, {.size = {6, 1, 1}}}).values;
  };
  for (std::size_t i = 0; i < 6; ++i) {
    EXPECT_EQ(every_third(2)[i], blurred[3 * i + 2]);
    EXPECT_NEAR(every_third(1.5)[i], (blurred[3 * i + 1] + blurred[3 * i + 2]) / 2, 1e-5);
  }
}

TEST(Filter, SourceRepeatsOrMirrorsHoweverFarOut) {
  for (const std::int64_t length : {1, 2, 3, 7}) {
    for (std::int64_t index = -30; index <= 30; ++index) {
      EXPECT_EQ(AxisFilter{.edge = Edge::mirror}.source(index, length), reference::mirrored(index, length));
      EXPECT_EQ(AxisFilter{}.source(index, length), std::clamp<std::int64_t>(index, 0, length - 1));
    }
  }
}

TEST(Filter, PrefilterTapsMatchTheExactSolution) {
  Random random(2);
  for (const Index3& size : {Index3{90, 1, 1}, {5, 2, 3}}) {
    const reference::Raster raster(*noise_image({.size = size}, random));
    for (int order = 0; order <= 5; ++order) {
      const Filter filter = spline_prefilter(raster.grid, order);
      EXPECT_EQ(filter.is_identity(), order < 2);
      // The taps are floats, and stop at 1e-7.
      EXPECT_LT(relative_error(filtered(raster, filter).values, prefiltered(raster, order).values), 1e-6)
          << "order " << order;
    }
  }
}

}  // namespace
}  // namespace voxwarp::testing
