// The devices and cores that a program can share out.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "voxwarp/base.h"

namespace voxwarp {

struct OpenclDevice {
  int index = 0;  ///< For ContextSettings::device_index.
  std::string name;
  bool is_gpu = false;
};

VOXWARP_EXPORT std::vector<OpenclDevice> opencl_devices();

/// Runs `work` on the calling thread. Its calls to this library use at most `threads` threads, unless a
/// context has a number of its own.
VOXWARP_EXPORT void with_thread_limit(int threads, const std::function<void()>& work);

}  // namespace voxwarp
