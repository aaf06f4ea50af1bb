// Images and fields cross the bus in as few bytes as hold them exactly, and only if the device has no mirror.
#pragma once

#include "core/mapping.h"
#include "device.h"

namespace voxwarp::opencl {

/// A buffer, only to be read, with these voxels of `image`.
Buffer send_voxels(Device& device, const ImagePtr& image, std::span<const float> voxels);
/// Likewise for the points of all steps, one after the other.
Buffer send_points(Device& device, const Mapping& mapping);
/// Brings a field home from `triples`, which has three floats a voxel.
void receive_vectors(Device& device, const Buffer& triples, Field& field);
/// Brings the device's mirror of a field up to date, or else forgets it.
void amend_mirror(Device& device, const Field& field, std::span<const std::int64_t> offsets);

}  // namespace voxwarp::opencl
