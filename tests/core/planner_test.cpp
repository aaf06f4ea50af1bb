#include "core/planner.h"

#include <gtest/gtest.h>

#include "reference/raster.h"
#include "support/builders.h"

namespace voxwarp::testing {
namespace {

constexpr std::int64_t kMiB = 1 << 20;
constexpr Limits kSmallGpu{
    .memory = 1000 * kMiB, .largest_buffer = 128 * kMiB, .local_memory = 32768, .work_group = 256};

/// Between 2^lowest and 2^highest, each magnitude being as likely as any other.
std::int64_t any_magnitude(Random& random, double lowest, double highest) {
  return static_cast<std::int64_t>(std::exp2(random.uniform(lowest, highest)));
}

Limits invented_device(Random& random) {
  const std::int64_t memory = any_magnitude(random, 20, 37);
  return {memory,
          memory / any_magnitude(random, 0, 7),
          any_magnitude(random, 8, 17),
          any_magnitude(random, 0, 11),
          random.integer(0, 1) == 0,
          random.integer(0, 3) == 0 ? any_magnitude(random, 16, 34) : 0};
}

Footprint invented_job(Random& random) {
  Footprint footprint{.images_tile = random.integer(0, 1) == 0,
                      .smallest_tile = any_magnitude(random, 4, 28)};
  footprint.fixed.add(any_magnitude(random, 4, 26), random.integer(0, 3));
  footprint.untiled.add(any_magnitude(random, 10, 33), random.integer(0, 2));
  footprint.images.resize(random.integer(0, 3));
  for (Index3& image : footprint.images) {
    for (std::int64_t& length : image) length = any_magnitude(random, 4, 11);
  }
  return footprint;
}

void expect_within_limits(const Plan& plan, const Footprint& footprint, const Limits& limits) {
  const int group = limits.group_size();
  EXPECT_TRUE(group >= 1 && group <= limits.work_group && (group & (group - 1)) == 0);
  EXPECT_LE(group * kLocalBytesPerItem + kLocalBytesPerGroup, limits.local_memory);

  Buffers used = footprint.fixed;
  if (plan.placement == Placement::whole) {
    used.add(footprint.untiled);
  } else {
    EXPECT_GE(plan.tile_bytes, footprint.smallest_tile);
    used.add(plan.tile_bytes, 2);
  }
  EXPECT_TRUE(plan.placement != Placement::tiled || footprint.images_tile);
  for (const Index3& image : plan.placement == Placement::tiled ? std::vector<Index3>{} : footprint.images) {
    const std::int64_t rows = image[1] * image[2];
    const std::int64_t rows_each =
        plan.placement == Placement::whole ? rows : rows_per_buffer(image[0], limits);
    EXPECT_LE(rows, rows_each * kMaxImageParts);
    used.add({4 * product(image), 4 * image[0] * std::min(rows, rows_each)});
  }
  EXPECT_EQ(plan.bytes, used.total);
  EXPECT_LE(used.total, limits.memory * (limits.unified_memory ? 40 : 80) / 100);
  EXPECT_TRUE(limits.cap == 0 || used.total <= limits.cap);
  EXPECT_LE(used.largest, std::min(limits.largest_buffer, 2048 * kMiB - 1));
}

TEST(Planner, NoPlanExceedsItsLimitsAndMoreMemoryNeverHurts) {
  Random random(1);
  std::array<int, 4> seen{};
  for (int trial = 0; trial < 20'000 && !HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    Limits limits = invented_device(random);
    const Footprint footprint = invented_job(random);
    const Plan plan = make_plan(footprint, limits);
    ++seen[static_cast<std::size_t>(plan.placement)];
    EXPECT_EQ(plan.reason.empty(), plan.placement == Placement::whole);
    if (plan.placement != Placement::cpu) expect_within_limits(plan, footprint, limits);
    limits.memory *= 2;
    limits.largest_buffer *= 2;
    EXPECT_LE(make_plan(footprint, limits).placement, plan.placement);
  }
  for (const int times : seen) EXPECT_GT(times, 500);
}

TEST(Planner, TakesTheBestPlacementThatFits) {
  const auto plan_for = [](std::int64_t planes, bool tiles) {
    return make_plan({.images = {{512, 512, planes}}, .images_tile = tiles, .smallest_tile = kMiB},
                     kSmallGpu);
  };
  EXPECT_EQ(plan_for(128, true).placement, Placement::whole);
  EXPECT_EQ(plan_for(129, true).placement, Placement::split);
  EXPECT_EQ(plan_for(798, false).placement, Placement::split);
  EXPECT_EQ(plan_for(799, true).placement, Placement::tiled);
  EXPECT_EQ(plan_for(799, false).placement, Placement::cpu);
  EXPECT_EQ(plan_for(799, false).reason, "it needs 801.0 MiB of device memory, and 800.0 MiB may be used");
}

TEST(Planner, FormatsBytesInBinaryUnits) {
  EXPECT_EQ(format_bytes(1023), "1023 bytes");
  EXPECT_EQ(format_bytes(1024), "1.0 KiB");
  EXPECT_EQ(format_bytes(1536 * kMiB), "1.5 GiB");
}

TEST(Planner, SlabsCoverAGridOnceInStorageOrder) {
  Random random(2);
  for (int trial = 0; trial < 300; ++trial) {
    const Index3 size{random.integer(1, 13), random.integer(1, 13), random.integer(1, 13)};
    const std::int64_t voxels = any_magnitude(random, 0, 12);
    std::int64_t next = 0;
    for (const Box& slab : slabs_of(size, voxels)) {
      ASSERT_FALSE(slab.empty());
      ASSERT_LE(slab.count(), std::max(voxels, size[0]));
      reference::for_each_voxel(
          slab, [&](const Index3& voxel) { ASSERT_EQ(reference::offset_of(voxel, size), next++); });
    }
    ASSERT_EQ(next, product(size));
  }
}

TEST(Planner, HalvingCoversABoxOnce) {
  Random random(3);
  for (int trial = 0; trial < 100; ++trial) {
    const Index3 size{random.integer(1, 13), random.integer(1, 13), random.integer(1, 13)};
    const std::int64_t voxels = any_magnitude(random, 0, 8);
    std::vector<int> visits(product(size));
    for (std::vector<Box> waiting{{{}, size}}; !waiting.empty();) {
      const Box box = waiting.back();
      waiting.pop_back();
      ASSERT_FALSE(box.empty());
      if (box.count() > voxels) {
        for (const Box& half : halve(box)) waiting.push_back(half);
      } else {
        reference::for_each_voxel(
            box, [&](const Index3& voxel) { ++visits.at(reference::offset_of(voxel, size)); });
      }
    }
    EXPECT_EQ(visits, std::vector<int>(visits.size(), 1));
  }
}

}  // namespace
}  // namespace voxwarp::testing
