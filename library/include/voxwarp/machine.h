// The devices and cores that a program can share out.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "voxwarp/base.h"

namespace voxwarp {

struct OpenclDevice {
  int index = 0;  ///< For ContextSettings::device_index.
  std::string name;
  bool is_gpu = false;
  bool is_integrated = false;  ///< It shares the host's memory.
  std::string platform;        ///< Two drivers may each list the same card.
};

VOXWARP_EXPORT std::vector<OpenclDevice> opencl_devices();

/// The CPU and each OpenCL device with their limits, as `voxwarp devices` prints them.
VOXWARP_EXPORT std::vector<std::string> describe_devices();
/// The one that the CPU's kernels use here, such as "AVX2".
VOXWARP_EXPORT std::string instruction_set();
/// Where the program keeps its built OpenCL programs: $VOXWARP_CACHE, or else in the user's cache folder.
VOXWARP_EXPORT std::filesystem::path default_program_cache();

/// Runs `work` on the calling thread. Its calls to this library use at most `threads` threads, unless a
/// context has a number of its own.
VOXWARP_EXPORT void with_thread_limit(int threads, const std::function<void()>& work);

}  // namespace voxwarp
