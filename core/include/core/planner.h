// Decides, before anything is uploaded, how an operation fits on a device.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/geometry.h"

namespace voxwarp {

constexpr std::int64_t kFloatBytes = 4;
constexpr std::int64_t kFloat4Bytes = 16;

/// What a device reports.
struct Limits {
  std::int64_t memory = 0;
  std::int64_t largest_buffer = 0;
  std::int64_t local_memory = 0;
  std::int64_t work_group = 0;
  bool unified_memory = false;  ///< The device's memory is the host's.
  /// A ceiling on the budget: the user's, or one learnt from an allocation that failed. 0 for none.
  std::int64_t cap = 0;

  /// The memory that plans may use: 80% of it, half of that when unified, and no more than the cap.
  std::int64_t budget() const;
  /// Buffers stay under 2 GiB, which some drivers need and which keeps offsets within one buffer 32-bit.
  std::int64_t buffer_limit() const;
  /// The work-group size of all kernels: a power of two, or 0 if local memory is too small for any.
  int group_size() const;
};

/// Local memory that a work-item needs at most, apart from a histogram, which can do without.
constexpr std::int64_t kLocalBytesPerItem = 64;
constexpr std::int64_t kLocalBytesPerGroup = 256;
/// The most buffers that one image may be spread over.
constexpr int kMaxImageParts = 8;

/// An amount of memory, in buffers that cannot be cut.
struct Buffers {
  std::int64_t total = 0;
  std::int64_t largest = 0;

  void add(std::int64_t bytes, std::int64_t copies = 1);
  void add(const Buffers& other);
};

/// What an operation needs on a device.
struct Footprint {
  Buffers fixed;               ///< Needed under any plan.
  std::vector<Index3> images;  ///< Read at random. Each may be spread over several buffers, by rows.
  bool images_tile = false;    ///< Whether the operation can also work on pieces of them.
  /// What working without tiles needs besides: originals, and the filters' intermediate results.
  Buffers untiled;
  std::int64_t smallest_tile = 0;  ///< Tiles take two buffers, each at least this large.
  std::string needs_host;          ///< Why no device can run it, if so.
};

enum class Placement {
  whole,  ///< Everything stays on the device.
  split,  ///< Filters work in tiles; their results stay on the device, in as many buffers as it takes.
  tiled,  ///< Everything passes through the device in tiles.
  cpu,
};

struct Plan {
  Placement placement = Placement::whole;
  std::int64_t bytes = 0;       ///< The peak on the device; for `cpu`, the least that would have done.
  std::int64_t tile_bytes = 0;  ///< The size of each of the two tile buffers.
  std::string reason;           ///< Why it is not `whole`.
};

/// The best placement that stays within the limits.
Plan make_plan(const Footprint& footprint, const Limits& limits);

/// How many rows of an image of this width go in one buffer.
std::int64_t rows_per_buffer(std::int64_t width, const Limits& limits);

/// Cuts a box in two across its longest side.
std::array<Box, 2> halve(const Box& box);

/// Covers a grid, in storage order, with boxes of whole planes or whole rows. Each has at most `voxels`
/// voxels, or else one row.
std::vector<Box> slabs_of(const Index3& size, std::int64_t voxels);

const char* name_of(Placement placement);
/// "1.5 GiB" and the like.
std::string format_bytes(std::int64_t bytes);

}  // namespace voxwarp
