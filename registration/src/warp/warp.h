#pragma once

#include "run/context.h"

namespace voxwarp {

/// The floats of a result that are made at once: several planes, which read mostly the same moving voxels.
constexpr std::int64_t kSlabValues = std::int64_t{1} << 21;
/// A float, and room for two pixels of the largest type: one being made and one being written.
constexpr std::int64_t kSlabBytesPerValue = 20;

Placed run_warp(const WarpJob& job, VoxelSink& sink, RunContext& context);

}  // namespace voxwarp
