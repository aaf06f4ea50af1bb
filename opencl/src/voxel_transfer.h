// Images and fields cross the bus in few bytes, and only if the device has no mirror.
#pragma once

#include "core/mapping.h"
#include "device.h"

namespace voxwarp::opencl {

/// For few voxels, or without a bus, saving bytes costs more than it gains.
bool is_worth_narrowing(const Device& device, std::int64_t voxels);

/// A buffer, only to be read, with these voxels of `image`.
Buffer send_voxels(Device& device, const ImagePtr& image, std::span<const float> voxels);
/// Likewise for the points of all steps, one after the other.
Buffer send_points(Device& device, const Mapping& mapping);
/// A large field of a dense level is rounded to this many steps a voxel, far below what it is accurate to.
/// That halves its bytes, unless it reaches beyond 32 voxels.
constexpr float kFieldSteps = 1024;
/// Brings a field home from `triples`, as read_field_out of kernels/dense_fields.cl left them. Returns false
/// if a vector did not fit.
bool receive_vectors(Device& device, const Buffer& triples, float steps, Field& field);
/// Brings the device's mirror of a field up to date, or else forgets it.
void amend_mirror(Device& device, const Field& field, std::span<const std::int64_t> offsets);

}  // namespace voxwarp::opencl
