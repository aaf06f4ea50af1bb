#pragma once

#define VOXWARP_EXPORT __attribute__((visibility("default")))

namespace voxwarp {

/// Named here only so that the public classes can keep their contents private.
struct Internals;

enum class PixelType { int8, uint8, int16, uint16, int32, uint32, int64, uint64, float32, float64 };

}  // namespace voxwarp
