#pragma once

#include <functional>

#include "registration/cost_model.h"
#include "registration/engine.h"

namespace voxwarp {

struct DeviceChoice {
  std::optional<opencl::DeviceInfo> device;  ///< Empty for the CPU.
  std::string reason;
  bool device_wanted = false;  ///< Using the CPU is then a fallback.
};

/// What a context has seen so far.
struct DeviceHistory {
  std::map<int, std::string> retired;  ///< The devices that have failed, by index, and how.
  Workload forgone;  ///< Earlier work that ran on the CPU, though an open GPU might have won.
};

/// How to find out about the machine. Tests invent one.
struct MachineProbe {
  /// Called only if the answer depends on it, since loading the drivers takes longer than a small job.
  std::function<opencl::DeviceList()> list = opencl::list_devices;
  std::function<bool()> may_have_gpu = opencl::may_have_gpu;
  std::function<decltype(opencl::programs_to_compile)> programs_to_compile = opencl::programs_to_compile;
  std::optional<CostModel> costs;  ///< By default, with what the cache folder holds.
};

/// The choice that an Engine makes for the work ahead.
DeviceChoice choose_device(const EngineOptions& options, std::span<const Operation> ahead,
                           const DeviceHistory& history = {}, const MachineProbe& machine = {});

/// For the threads that the caller may use, with what the cache folder holds.
CostModel cost_model_for(const EngineOptions& options);
std::vector<opencl::ProgramVariant> programs_of(std::span<const Operation> operations);

/// A device's limits under the user's cap. A device that shares the host's memory gets only what the job
/// leaves.
Limits planning_limits(Limits limits, const EngineOptions& options, std::span<const Operation> ahead);

/// The one that the CPU back end uses here.
std::string cpu_instruction_set();

const char* name_of(opencl::DeviceKind kind);

}  // namespace voxwarp
