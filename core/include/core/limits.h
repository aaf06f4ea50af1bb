// The largest inputs that voxwarp takes; docs/devices.md states them for users.
#pragma once

#include <cstdint>

namespace voxwarp {

/// Kernels hold indices in float, which resolves 1/16 voxel at this length.
constexpr std::int64_t kMaxAxisVoxels = std::int64_t{1} << 20;
/// Offsets within one plane are 32-bit. Offsets of planes are 64-bit.
constexpr std::int64_t kMaxPlaneVoxels = (std::int64_t{1} << 31) - 1;
constexpr std::int64_t kMaxImageVoxels = std::int64_t{1} << 40;
constexpr std::int64_t kMaxControlPoints = std::int64_t{1} << 24;
constexpr std::int64_t kMaxSamples = (std::int64_t{1} << 31) - 1;
constexpr int kMaxLevels = 32;
constexpr int kMaxIterations = 100'000'000;
constexpr int kMaxPyramidFactor = 4096;
constexpr int kMaxHistogramBins = 1024;
/// How many voxels a Gaussian interpolator may reach to each side.
constexpr int kMaxTapReach = 64;
/// Of a spline kernel, whose system is dense.
constexpr int kMaxKernelLandmarks = 2000;
constexpr int kMaxTerms = 64;
constexpr int kMaxChainLinks = 256;

}  // namespace voxwarp
