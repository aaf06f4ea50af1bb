// Geometry, pixel types and masks.
#include <gtest/gtest.h>

#include <limits>

#include "core/pixel.h"
#include "reference/raster.h"
#include "support/builders.h"

namespace voxwarp::testing {
namespace {

using reference::for_each_voxel;

TEST(Geometry, GridScalesThenTurnsThenShifts) {
  const Grid grid{3, {5, 3, 2}, {2, 3, 4}, {{10, 20, 30}}, Mat3{{0, -1, 0}, {1, 0, 0}, {0, 0, 1}}};
  EXPECT_EQ(grid.to_point({{1, 2, 3}}).mm, Vec3(4, 22, 42));
  EXPECT_LT((grid.to_index({{4, 22, 42}}).voxels - Vec3(1, 2, 3)).norm(), 1e-12);
  EXPECT_EQ(grid.centre().mm, Vec3(7, 24, 32));
}

TEST(Geometry, IndexToIndexGoesThroughThePoint) {
  Random random(1);
  const Grid from = oblique_grid(3, {9, 7, 5}, random, far_away(3));
  const Grid to = grid_over(from, 2, random);
  const Vec3 index(1.5, -2, 3);
  EXPECT_LT((to.to_point({index_to_index(from, to)(index)}).mm - from.to_point({index}).mm).norm(), 1e-8);
}

TEST(Geometry, MappedBoundsTouchTheCorners) {
  Random random(2);
  const Affine map = oblique_grid(3, {9, 7, 5}, random).index_to_point();
  const Box box{{1, -2, 3}, {4, 1, 6}};
  Bounds expected{map(to_vector(box.start)), map(to_vector(box.start))};
  for_each_voxel(box, [&](const Index3& voxel) {
    expected = {expected.lower.cwiseMin(map(to_vector(voxel))),
                expected.upper.cwiseMax(map(to_vector(voxel)))};
  });
  const Bounds actual = map_bounds(map, centres_of(box));
  EXPECT_LT((actual.lower - expected.lower).norm() + (actual.upper - expected.upper).norm(), 1e-12);
}

TEST(Geometry, SameVoxelsForgivesOnlyRounding) {
  Random random(3);
  const Grid grid = oblique_grid(3, {500, 7, 5}, random, far_away(3));
  const auto same_after = [&](auto change) {
    Grid other = grid;
    change(other);
    return same_voxels(grid, other);
  };
  EXPECT_TRUE(same_after([](Grid& other) { other.origin.mm[0] += 1e-7; }));
  EXPECT_FALSE(same_after([](Grid& other) { other.origin.mm[0] += 1e-3; }));
  EXPECT_FALSE(same_after([](Grid& other) { other.spacing[0] += 1e-6; }));
  EXPECT_FALSE(same_after([](Grid& other) { ++other.size[2]; }));
}

template <class Pixel>
std::vector<Pixel> narrowed(const std::vector<float>& values, PixelType type) {
  std::vector<Pixel> pixels(values.size());
  from_float(values, type, reinterpret_cast<std::byte*>(pixels.data()));
  return pixels;
}

TEST(Pixel, IntegersSaturate) {
  for (const PixelType type : {PixelType::int8, PixelType::uint8, PixelType::int16, PixelType::uint16,
                               PixelType::int32, PixelType::uint32, PixelType::int64, PixelType::uint64}) {
    with_pixel_type(type, [&](auto zero) {
      using Pixel = decltype(zero);
      constexpr Pixel kLowest = std::numeric_limits<Pixel>::lowest();
      constexpr Pixel kHighest = std::numeric_limits<Pixel>::max();
      const std::vector<float> values{-1e30F, static_cast<float>(kLowest), 100, static_cast<float>(kHighest),
                                      std::numeric_limits<float>::infinity()};
      EXPECT_TRUE(narrowed<Pixel>(values, type) ==
                  (std::vector<Pixel>{kLowest, kLowest, 100, kHighest, kHighest}))
          << "type " << static_cast<int>(type);
    });
  }
}

TEST(Pixel, IntegersAreRoundedAndClippedOnesCounted) {
  const std::vector<float> values{99.9999F, 99.4F, -99.5F, -0.4F, 0.49999997F, 0.5F, 32767.4F, 32768, -40000};
  EXPECT_EQ(narrowed<std::int16_t>(values, PixelType::int16),
            (std::vector<std::int16_t>{100, 99, -100, 0, 0, 1, 32767, 32767, -32768}));
  EXPECT_EQ(narrowed<std::int32_t>({8388609}, PixelType::int32).front(), 8388609);
  EXPECT_EQ(narrowed<float>(values, PixelType::float32), values);
  std::vector<std::byte> pixels(values.size() * sizeof(float));
  EXPECT_EQ(from_float(values, PixelType::int16, pixels.data()), 2);
  EXPECT_EQ(from_float(values, PixelType::uint16, pixels.data()), 2);
  EXPECT_EQ(from_float(values, PixelType::float32, pixels.data()), 0);
}

TEST(Pixel, WhatFloatCannotHoldBecomesZero) {
  const std::vector<double> pixels{1.5, std::numeric_limits<double>::quiet_NaN(),
                                   -std::numeric_limits<double>::infinity(), 1e300, -2};
  std::vector<float> values(pixels.size());
  EXPECT_EQ(to_float(PixelType::float64, reinterpret_cast<const std::byte*>(pixels.data()), values), 3U);
  EXPECT_EQ(values, (std::vector<float>{1.5, 0, 0, 0, -2}));
}

/// Checks the voxels, the count and the bounds.
template <class Inside>
void expect_holds(const Mask& mask, Inside inside) {
  std::int64_t count = 0;
  int wrong = 0;
  Index3 first = mask.grid().size;
  Index3 end{};
  for_each_voxel(mask.grid().box(), [&](const Index3& voxel) {
    const bool expected = inside(voxel);
    wrong += mask.at(voxel[0], voxel[1], voxel[2]) != expected ? 1 : 0;
    if (!expected) return;
    ++count;
    for (int axis = 0; axis < 3; ++axis) {
      first[axis] = std::min(first[axis], voxel[axis]);
      end[axis] = std::max(end[axis], voxel[axis] + 1);
    }
  });
  EXPECT_EQ(wrong, 0);
  EXPECT_EQ(mask.count(), count);
  const Box bounds{first, {end[0] - first[0], end[1] - first[1], end[2] - first[2]}};
  EXPECT_TRUE(count > 0 ? mask.bounds() == bounds : mask.bounds().empty());
}

TEST(Mask, HoldsTheVoxelsThatAreNotZero) {
  const auto image = constant_image({.size = {70, 4, 3}}, 0);
  image->at(31, 2, 0) = -1;
  image->at(64, 1, 1) = 0.25;
  expect_holds(Mask(*image),
               [&](const Index3& voxel) { return image->at(voxel[0], voxel[1], voxel[2]) != 0; });
}

TEST(Mask, ErodesByABoxButNotFromTheBorder) {
  Random random(4);
  for (const Index3& size : {Index3{31, 9, 7}, {32, 5, 6}, {33, 11, 1}, {97, 6, 5}, {1, 2, 40}}) {
    const auto mask = speckled_mask({.size = size}, 0.99, random);
    for (const Index3& radius : {Index3{0, 0, 0}, {1, 1, 1}, {3, 0, 2}, {0, 2, 0}, {40, 0, 0}, {2, 50, 50}}) {
      SCOPED_TRACE(::testing::PrintToString(size) + " by " + ::testing::PrintToString(radius));
      expect_holds(mask->eroded(radius), [&](const Index3& voxel) {
        Box around;
        for (int axis = 0; axis < 3; ++axis) {
          around.start[axis] = std::max<std::int64_t>(0, voxel[axis] - radius[axis]);
          around.size[axis] = std::min(size[axis], voxel[axis] + radius[axis] + 1) - around.start[axis];
        }
        bool all = true;
        for_each_voxel(around, [&](const Index3& near) { all = all && mask->at(near[0], near[1], near[2]); });
        return all;
      });
    }
  }
}

}  // namespace
}  // namespace voxwarp::testing
