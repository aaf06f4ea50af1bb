#include "core/sampler.h"

#include <gtest/gtest.h>

#include <map>

#include "reference/basis.h"
#include "reference/raster.h"
#include "support/builders.h"

namespace voxwarp::testing {
namespace {

using reference::sample_indices;

/// Pearson's test, at five standard deviations, that `bin_of` gives each of `bins` values equally often.
template <class BinOf>
void expect_uniform(const std::vector<Vec3>& samples, std::int64_t bins, BinOf bin_of) {
  std::map<Index3, double> counts;
  for (const Vec3& sample : samples) ++counts[bin_of(sample)];
  ASSERT_EQ(std::ssize(counts), bins);
  const double each = static_cast<double>(samples.size()) / static_cast<double>(bins);
  double chi_square = 0;
  for (const auto& bin : counts) chi_square += std::pow(bin.second - each, 2) / each;
  const auto freedom = static_cast<double>(bins - 1);
  EXPECT_NEAR(chi_square, freedom, 5 * std::sqrt(2 * freedom));
}

Index3 nearest(const Vec3& index) {
  return {reference::round_half_up(index[0]), reference::round_half_up(index[1]),
          reference::round_half_up(index[2])};
}

Index3 cell_of(const Vec3& index) { return nearest(index - Vec3::Constant(0.5)); }

std::vector<Vec3> grid_indices(const SamplerOptions& options, const Grid& grid, const Mask* mask) {
  std::vector<Vec3> indices;
  for (const ContinuousIndex& point : grid_points(options, grid, mask)) indices.push_back(point.voxels);
  return indices;
}

TEST(Sampler, GridIsCentredInItsRegion) {
  const SamplerOptions options{.kind = SamplerKind::grid, .grid_spacing = {4, 9, 2}};
  const Grid grid{.dimension = 2, .size = {12, 6, 1}};
  EXPECT_EQ(grid_indices(options, grid, nullptr), (std::vector<Vec3>{{1, 2, 0}, {5, 2, 0}, {9, 2, 0}}));
  EXPECT_EQ(sample_count(options, grid.box()), 3);
}

TEST(Sampler, GridAndRegionMatchTheReference) {
  Random random(1);
  for (int trial = 0; trial < 30; ++trial) {
    const int dimension = 2 + trial % 2;
    const Index3 size{random.integer(1, 25), random.integer(1, 25),
                      dimension == 3 ? random.integer(1, 12) : 1};
    const Grid grid = oblique_grid(dimension, size, random, far_away(dimension));
    const auto mask =
        blob_mask(oblique_grid(dimension, {11, 9, dimension == 3 ? 7 : 1}, random, grid.centre()), random);
    const SamplerOptions options{
        .kind = trial % 5 == 0 ? SamplerKind::full : SamplerKind::grid,
        .grid_spacing = {random.integer(1, 4), random.integer(1, 4), random.integer(1, 4)}};
    EXPECT_TRUE(sampled_region(grid, mask.get()) == reference::cropped_region(grid, mask.get()));
    EXPECT_EQ(grid_indices(options, grid, mask.get()), sample_indices(options, grid, mask.get()));
  }
}

// The expected values are elastix 5.0.1's.
TEST(Sampler, GridInAMaskTakesTheColumnsThatElastixTakes) {
  const auto mean_column = [](std::int64_t first, std::int64_t last, std::int64_t step) {
    Image image({.dimension = 2, .size = {40, 8, 1}});
    for (std::int64_t y = 0; y < 8; ++y) {
      for (std::int64_t x = 0; x < 40; ++x) image.at(x, y, 0) = x >= first && x <= last ? 1 : 0;
    }
    const Mask mask(image);
    const auto points =
        grid_points({.kind = SamplerKind::grid, .grid_spacing = {step, 1, 1}}, image.grid, &mask);
    double sum = 0;
    for (const ContinuousIndex& point : points) sum += point.voxels[0];
    return sum / static_cast<double>(points.size());
  };
  EXPECT_EQ(mean_column(10, 21, 2), 16);
  EXPECT_EQ(mean_column(10, 20, 3), 15);
  EXPECT_EQ(mean_column(10, 21, 3), 16.5);
  EXPECT_EQ(mean_column(10, 39, 2), 25);
}

TEST(Sampler, GridOfAboutACountTakesTheRootOfTheVoxelsForEach) {
  EXPECT_EQ(grid_of_about(1000, {{}, {100, 100, 100}}, 3).grid_spacing, (Index3{10, 10, 10}));
  EXPECT_EQ(grid_of_about(1000, {{}, {100, 70, 1}}, 2).grid_spacing[0], 3);
  EXPECT_EQ(grid_of_about(1000, {{}, {5, 5, 5}}, 3).grid_spacing[0], 1);
}

TEST(Sampler, VoxelsAreUniformUpToTheEdges) {
  const Grid grid{.size = {9, 7, 5}};
  const std::vector<Vec3> samples = sample_indices({SamplerKind::random, 30'000}, grid, nullptr);
  EXPECT_TRUE(std::all_of(samples.begin(), samples.end(),
                          [](const Vec3& at) { return at == to_vector(nearest(at)); }));
  expect_uniform(samples, grid.count(), nearest);
}

TEST(Sampler, CoordinatesAreUniformBetweenTheOuterCentres) {
  expect_uniform(sample_indices({.count = 30'000}, {.size = {5, 4, 3}}, nullptr), std::int64_t{8} * 6 * 4,
                 [](const Vec3& at) { return cell_of(2 * at); });
}

TEST(Sampler, SetsAndKeysAreIndependent) {
  const Grid grid{.size = {11, 11, 11}};
  const std::vector<Vec3> first = sample_indices({.count = 30'000}, grid, nullptr, 7, 0);
  const std::vector<Vec3> next_set = sample_indices({.count = 30'000}, grid, nullptr, 7, 1);
  const std::vector<Vec3> next_key = sample_indices({.count = 30'000}, grid, nullptr, 8, 0);
  std::vector<Vec3> triples;
  for (std::size_t i = 0; i < first.size(); ++i)
    triples.emplace_back(first[i][0], next_set[i][0], next_key[i][0]);
  expect_uniform(triples, 1000, cell_of);
}

TEST(Sampler, DenseAndSparseMasksAreCoveredUniformly) {
  Random random(3);
  const Grid grid = oblique_grid(3, {17, 13, 11}, random, far_away(3));
  for (const double share : {0.5, 0.04}) {
    const auto mask = speckled_mask(grid, share, random);
    const SamplerOptions voxels{SamplerKind::random, 40'000};
    EXPECT_EQ(Sampler(voxels, grid, mask.get(), 0).cells.empty(), share > kSparseMaskShare);
    const std::vector<Vec3> samples = sample_indices(voxels, grid, mask.get());
    EXPECT_EQ(std::ssize(samples), voxels.count);
    expect_uniform(samples, mask->count(), nearest);
  }
}

TEST(Sampler, CoordinatesInASparseMaskFillItsVoxelsWithinTheImage) {
  const Grid grid{.dimension = 2, .size = {40, 30, 1}};
  const auto image = constant_image(grid, 0);
  image->at(0, 0, 0) = image->at(20, 9, 0) = image->at(39, 29, 0) = 1;
  const Mask mask(*image);
  const std::vector<Vec3> samples = sample_indices({.count = 20'000}, grid, &mask);
  EXPECT_EQ(samples.size(), 20'000U);
  // Of the first and last voxel, only a quarter lies between the image's outer centres.
  expect_uniform(samples, 16 + 4 + 4, [](const Vec3& at) { return cell_of(4 * at); });
}

TEST(Sampler, RandomRegionsHaveTheirSizeAndRoamTheImage) {
  const Grid grid{.dimension = 2, .size = {41, 31, 1}, .spacing = {2, 1, 1}};
  const SamplerOptions options{.count = 300, .random_region = true, .region_size_mm = Vec3(20, 15, 0)};
  Bounds all{Vec3::Constant(99), Vec3::Constant(-99)};
  for (std::uint32_t draw = 0; draw < 200; ++draw) {
    Bounds set{Vec3::Constant(99), Vec3::Constant(-99)};
    for (const Vec3& at : sample_indices(options, grid, nullptr, 0, draw))
      set = {set.lower.cwiseMin(at), set.upper.cwiseMax(at)};
    const Vec3 unused = Vec3(10, 15, 0) - (set.upper - set.lower);
    EXPECT_TRUE(unused.minCoeff() >= 0 && unused.maxCoeff() < 1) << "set " << draw;
    all = {all.lower.cwiseMin(set.lower), all.upper.cwiseMax(set.upper)};
  }
  for (const Vec3& gap : {all.lower, Vec3(Vec3(40, 30, 0) - all.upper)}) {
    EXPECT_TRUE(gap.minCoeff() >= 0 && gap.maxCoeff() < 1);
  }
}

TEST(Sampler, EmptyMaskGivesNoSamples) {
  const Grid grid{.size = {5, 5, 5}};
  const Mask mask(*constant_image(grid, 0));
  EXPECT_TRUE(sample_indices({}, grid, &mask).empty());
  EXPECT_TRUE(grid_points({SamplerKind::full}, grid, &mask).empty());
}

}  // namespace
}  // namespace voxwarp::testing
