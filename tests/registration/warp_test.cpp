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

TEST(Warp, TruncatesAndSaturates) {
  const auto image = row_of({-1e10F, -300, -1.7F, 1.7F, 300, 1e10F});
  const auto as = [&](PixelType type, PixelType internal = PixelType::float32) {
    return warp(identity_warp(image, {{InterpolatorKind::nearest}, 0, type, internal}));
  };
  EXPECT_THAT(as(PixelType::uint8).as<std::uint8_t>(), ElementsAre(0, 0, 0, 1, 255, 255));
  EXPECT_THAT(as(PixelType::int16).as<std::int16_t>(), ElementsAre(-32768, -300, -1, 1, 300, 32767));
  EXPECT_THAT(as(PixelType::int32).as<std::int32_t>(), ElementsAre(INT32_MIN, -300, -1, 1, 300, INT32_MAX));
  EXPECT_THAT(as(PixelType::float32, PixelType::int8).as<float>(), ElementsAre(-128, -128, -1, 1, 127, 127));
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

}  // namespace
}  // namespace voxwarp::testing
