#pragma once

#include <functional>

#include "registration/engine.h"

namespace voxwarp {

struct DeviceChoice {
  std::optional<opencl::DeviceInfo> device;  ///< Empty for the CPU.
  std::string reason;
  bool device_wanted = false;  ///< Using the CPU is then a fallback.
};

/// The time that a GPU must be expected to save before `auto` starts one. Opening it takes about half of
/// this.
constexpr double kSecondsToRepayGpu = 1;

/// `list` is only called if the answer depends on it, since loading the drivers takes longer than a small
/// job.
DeviceChoice choose_device(const DeviceRequest& request, double seconds_saved_by_gpu,
                           const std::function<opencl::DeviceList()>& list = opencl::list_devices);

/// The choice that an Engine makes for the work ahead.
DeviceChoice choose_device(const EngineOptions& options, std::span<const Operation> ahead);

/// A device's limits under the user's cap. A device that shares the host's memory gets only what the job
/// leaves.
Limits planning_limits(Limits limits, const EngineOptions& options, std::span<const Operation> ahead);

/// The one that the CPU back end uses here.
std::string cpu_instruction_set();

const char* name_of(opencl::DeviceKind kind);

}  // namespace voxwarp
