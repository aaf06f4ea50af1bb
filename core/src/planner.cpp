#include "core/planner.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace voxwarp {
namespace {

/// Larger tiles gain nothing, and would only take memory from other programs.
constexpr std::int64_t kLargestTile = std::int64_t{128} << 20;

std::string exceeds_budget(std::int64_t bytes, const Limits& limits) {
  return fmt::format("{} of device memory, and {} may be used", format_bytes(bytes),
                     format_bytes(limits.budget()));
}

std::string exceeds_buffer(std::int64_t bytes, const Limits& limits) {
  return fmt::format("a buffer of {}, and the largest is {}", format_bytes(bytes),
                     format_bytes(limits.buffer_limit()));
}

bool spreads(const Index3& image, const Limits& limits) {
  return rows_per_buffer(image[0], limits) * kMaxImageParts >= image[1] * image[2];
}

}  // namespace

std::int64_t Limits::budget() const {
  const std::int64_t share = memory / 5 * (unified_memory ? 2 : 4);
  return cap > 0 ? std::min(cap, share) : share;
}

std::int64_t Limits::buffer_limit() const {
  return std::min(largest_buffer, (std::int64_t{1} << 31) - (std::int64_t{1} << 20));
}

int Limits::group_size() const {
  constexpr std::int64_t kPreferred = 64;  // One AMD wavefront, two NVIDIA warps.
  const std::int64_t items =
      std::min({kPreferred, work_group, (local_memory - kLocalBytesPerGroup) / kLocalBytesPerItem});
  return items < 1 ? 0 : static_cast<int>(std::bit_floor(static_cast<std::uint64_t>(items)));
}

void Buffers::add(std::int64_t bytes, std::int64_t copies) {
  if (copies > 0) add({bytes * copies, bytes});
}

void Buffers::add(const Buffers& other) {
  total += other.total;
  largest = std::max(largest, other.largest);
}

Plan make_plan(const Footprint& footprint, const Limits& limits) {
  Buffers images;
  for (const Index3& image : footprint.images) images.add(product(image) * kFloatBytes);
  Buffers whole = footprint.fixed;
  whole.add(images);
  whole.add(footprint.untiled);

  if (!footprint.needs_host.empty()) return {Placement::cpu, whole.total, 0, footprint.needs_host};
  if (limits.group_size() == 0) {
    return {Placement::cpu, whole.total, 0,
            fmt::format("it needs {} bytes of local memory, and the device has {}",
                        kLocalBytesPerGroup + kLocalBytesPerItem, limits.local_memory)};
  }
  if (whole.total <= limits.budget() && whole.largest <= limits.buffer_limit()) {
    return {Placement::whole, whole.total, 0, ""};
  }

  const std::string reason =
      "whole, it needs " + (whole.total > limits.budget() ? exceeds_budget(whole.total, limits)
                                                          : exceeds_buffer(whole.largest, limits));
  const std::int64_t least_tiles = 2 * footprint.smallest_tile;
  const auto with_tiles = [&](Placement placement, std::int64_t resident) {
    const std::int64_t room = std::min({(limits.budget() - resident) / 2, limits.buffer_limit(),
                                        std::max(kLargestTile, footprint.smallest_tile)});
    return Plan{placement, resident + 2 * room, room, reason};
  };
  const std::int64_t resident = footprint.fixed.total + images.total;
  const std::int64_t least = (footprint.images_tile ? footprint.fixed.total : resident) + least_tiles;

  const std::int64_t uncut = std::max(footprint.fixed.largest, footprint.smallest_tile);
  if (uncut > limits.buffer_limit())
    return {Placement::cpu, least, 0, "it needs " + exceeds_buffer(uncut, limits)};
  if (least > limits.budget()) return {Placement::cpu, least, 0, "it needs " + exceeds_budget(least, limits)};

  const auto too_large = std::find_if_not(footprint.images.begin(), footprint.images.end(),
                                          [&](const Index3& image) { return spreads(image, limits); });
  if (too_large == footprint.images.end() && resident + least_tiles <= limits.budget()) {
    return with_tiles(Placement::split, resident);
  }
  if (footprint.images_tile) return with_tiles(Placement::tiled, footprint.fixed.total);
  return {Placement::cpu, least, 0,
          fmt::format("an image of {} does not fit in {} buffers of {}",
                      format_bytes(product(*too_large) * kFloatBytes), kMaxImageParts,
                      format_bytes(limits.buffer_limit()))};
}

std::int64_t rows_per_buffer(std::int64_t width, const Limits& limits) {
  return limits.buffer_limit() / (width * kFloatBytes);
}

std::array<Box, 2> halve(const Box& box) {
  const auto axis = std::max_element(box.size.begin(), box.size.end()) - box.size.begin();
  std::array<Box, 2> halves{box, box};
  halves[0].size[axis] /= 2;
  halves[1].start[axis] += halves[0].size[axis];
  halves[1].size[axis] -= halves[0].size[axis];
  return halves;
}

std::vector<Box> slabs_of(const Index3& size, std::int64_t voxels) {
  const std::int64_t rows = std::clamp<std::int64_t>(voxels / size[0], 1, size[1]);
  const std::int64_t planes = std::max<std::int64_t>(1, voxels / (size[0] * size[1]));
  std::vector<Box> slabs;
  for (std::int64_t z = 0; z < size[2]; z += planes) {
    for (std::int64_t y = 0; y < size[1]; y += rows) {
      slabs.push_back({{0, y, z}, {size[0], std::min(rows, size[1] - y), std::min(planes, size[2] - z)}});
    }
  }
  return slabs;
}

const char* name_of(Placement placement) {
  constexpr std::array kNames{"whole", "split", "tiled", "cpu"};
  return kNames[static_cast<std::size_t>(placement)];
}

std::string format_bytes(std::int64_t bytes) {
  if (bytes < 1024) return fmt::format("{} bytes", bytes);
  constexpr std::array kUnits{"KiB", "MiB", "GiB", "TiB"};
  double amount = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < kUnits.size(); ++unit) amount /= 1024;
  return fmt::format("{:.1f} {}", amount, kUnits[unit]);
}

}  // namespace voxwarp
