#include "jobs.h"

namespace voxwarp::testing {
namespace {

WarpJob identity_warp(std::shared_ptr<const Image> image, const WarpOptions& options) {
  return {.name = "result", .grid = image->grid, .moving = image, .options = options};
}

std::shared_ptr<Image> row_of(const std::vector<float>& values) {
  auto image = std::make_shared<Image>(Grid{.dimension = 2, .size = {std::ssize(values), 1, 1}});
  std::copy(values.begin(), values.end(), image->voxels.data());
  return image;
}

TEST(Warp, RoundsAndSaturates) {
  const auto image = row_of({-1e10F, -300, -1.7F, 1.7F, 300, 1e10F});
  const auto as = [&](PixelType type, PixelType internal = PixelType::float32) {
    return warp(identity_warp(image, {{InterpolatorKind::nearest}, 0, type, internal}));
  };
  EXPECT_THAT(as(PixelType::uint8).as<std::uint8_t>(), ElementsAre(0, 0, 0, 2, 255, 255));
  EXPECT_THAT(as(PixelType::int16).as<std::int16_t>(), ElementsAre(-32768, -300, -2, 2, 300, 32767));
  EXPECT_THAT(as(PixelType::int32).as<std::int32_t>(), ElementsAre(INT32_MIN, -300, -2, 2, 300, INT32_MAX));
  EXPECT_THAT(as(PixelType::float32, PixelType::int8).as<float>(), ElementsAre(-128, -128, -2, 2, 127, 127));
}

TEST(Warp, ByTheIdentityReturnsAnIntegerImageExactly) {
  Random random(8);
  for (const int dimension : {2, 3}) {
    const Index3 size = dimension == 3 ? Index3{37, 19, 11} : Index3{517, 301, 1};
    const auto image = std::make_shared<Image>(oblique_grid(dimension, size, random, {{-250, 130, 0}}));
    std::vector<std::int16_t> pixels;
    for (float& voxel : image->voxels.span())
      voxel = pixels.emplace_back(static_cast<std::int16_t>(random.integer(-1024, 3071)));
    for (int order = 0; order <= 5; ++order) {
      EXPECT_TRUE(warp(identity_warp(image, {{InterpolatorKind::spline, order}})).as<std::int16_t>() ==
                  pixels)
          << dimension << "D, order " << order;
    }
  }
}

TEST(Warp, WritesSlabsInStorageOrderAndFillsTheOutside) {
  Random random(9);
  const Grid grid{.size = {130, 110, 90}};  // Three slabs.
  WarpJob job =
      identity_warp(noise_image(grid, random), {{InterpolatorKind::nearest}, -5, PixelType::float32});
  job.chain = {{LinearLink{.kind = LinearKind::translation, .parameters = {0, 0, 2}}}};
  std::vector<float> expected(grid.count(), -5);
  const std::span<const float> kept = job.moving->voxels.span().subspan(2 * grid.size[0] * grid.size[1]);
  std::copy(kept.begin(), kept.end(), expected.begin());
  EXPECT_TRUE(warp(job).as<float>() == expected);
}

TEST(Warp, PutsChannelsSideBySide) {
  WarpJob job = bent_warp({19, 13, 7});
  Random random(1);
  const std::shared_ptr<const Image> second = noise_image(job.moving->grid, random);
  job.other_channels = {second};
  const std::vector<float> both = warp(job).as<float>();
  job.other_channels.clear();
  const std::vector<float> first_alone = warp(job).as<float>();
  job.moving = second;
  const std::vector<float> second_alone = warp(job).as<float>();
  std::vector<float> expected;
  for (std::size_t i = 0; i < first_alone.size(); ++i)
    expected.insert(expected.end(), {first_alone[i], second_alone[i]});
  EXPECT_EQ(both, expected);
}

TEST(Warp, LooksLabelsUpWithoutRoundingThem) {
  const std::array<std::uint64_t, 2> table{(std::uint64_t{1} << 60) + 1, 16777217};
  const auto ranks = constant_image({.dimension = 2, .size = {3, 1, 1}}, 0);
  ranks->voxels[2] = 1;
  WarpJob job{.grid = ranks->grid,
              .moving = ranks,
              .options = {.default_value = 5, .pixel_type = PixelType::uint64},
              .labels = std::as_bytes(std::span(table))};
  job.grid.origin.mm[0] = 0.7;
  EXPECT_THAT(warp(job).as<std::uint64_t>(), ElementsAre(table[0], table[1], 5));
}

TEST(Warp, WarnsOfAResultThatIsOutsideButNotOfOneThatIsEmpty) {
  WarpJob job = bent_warp({19, 13, 7});
  job.options.default_value = 0;
  job.moving = constant_image(job.moving->grid, 0);
  EXPECT_THAT(warp(job).observed_warnings, IsEmpty());
  job.grid.origin.mm[1] += 500;
  EXPECT_THAT(warp(job).observed_warnings, ElementsAre(HasSubstr("wholly outside")));
}

TEST(Warp, AnInverseReportsItsResidualAndWarnsOfAGap) {
  const Grid grid{.dimension = 2, .size = {40, 30, 1}};
  SplineLink spline{
      .lattice = {.dimension = 2, .size = {8, 8, 1}, .spacing = {20, 20, 1}, .origin = {{-50, -50, 0}}}};
  spline.parameters.assign(128, 6);
  WarpJob job{.name = "field",
              .grid = grid,
              .chain = {{spline}},
              .output = ResampleOutput::displacement,
              .inverse = true};
  const Warped exact = warp(job);
  EXPECT_THAT(widened(exact.as<float>()), ::testing::Each(DoubleNear(-6, 1e-4)));
  EXPECT_LT(exact.summary.residuals.at(0).largest_mm, 1e-4);
  EXPECT_THAT(exact.observed_warnings, IsEmpty());

  spline.lattice.origin.mm[0] = -9.5;  // It now starts at x = 10.5, and nothing lands between there and 16.5.
  job.chain = {{spline}};
  const Warped gapped = warp(job);
  EXPECT_EQ(gapped.summary.residuals.at(0).unreached, 6 * 30);
  EXPECT_THAT(gapped.observed_warnings, ElementsAre(HasSubstr("no inverse")));
}

}  // namespace
}  // namespace voxwarp::testing
