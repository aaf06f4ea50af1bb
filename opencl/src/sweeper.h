#pragma once

#include "core/sweeper.h"
#include "device.h"

namespace voxwarp::opencl {

/// The buffer that holds an algebra's layers at the moment.
using BufferFinder = std::function<const Buffer&(const Layers&)>;

std::unique_ptr<Sweeper> make_sweeper(Device& device, int dimension, const Index3& size,
                                      BufferFinder find_buffer);

}  // namespace voxwarp::opencl
