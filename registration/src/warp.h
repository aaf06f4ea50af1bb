#pragma once

#include "dispatcher.h"

namespace voxwarp {

/// The floats of a result that are made at once. The CPU's stay in its cache; a device's repay their
/// transfer.
constexpr std::int64_t kHostSlabValues = std::int64_t{1} << 19;
constexpr std::int64_t kDeviceSlabValues = std::int64_t{1} << 22;
/// A float, and room for two pixels of the largest type: one being made and one being written.
constexpr std::int64_t kSlabBytesPerValue = 20;

void run_warp(const WarpJob& job, VoxelSink& sink, Dispatcher& dispatcher);

}  // namespace voxwarp
