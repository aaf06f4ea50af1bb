#include "registration/device_choice.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "core/parallel.h"
#include "cpu/cpu_backend.h"

namespace voxwarp {
namespace {

using opencl::DeviceInfo;
using opencl::DeviceKind;

std::optional<DeviceKind> kind_of(DeviceType type) {
  switch (type) {
    case DeviceType::gpu: return DeviceKind::gpu;
    case DeviceType::cpu: return DeviceKind::cpu;
    case DeviceType::accelerator: return DeviceKind::accelerator;
    case DeviceType::any: break;
  }
  return std::nullopt;
}

/// GPUs before other devices, and those with their own memory before those that share the host's.
bool ranks_below(const DeviceInfo& a, const DeviceInfo& b) {
  const auto rank = [](const DeviceInfo& device) {
    return std::tuple(device.kind == DeviceKind::gpu, !device.limits.unified_memory, device.compute_units,
                      device.limits.memory);
  };
  return rank(a) < rank(b);
}

}  // namespace

DeviceChoice choose_device(const EngineOptions& options, std::span<const Operation> ahead) {
  using Kind = DeviceRequest::Kind;
  // Whoever forbids the CPU wants a device, however short the job.
  DeviceChoice choice =
      choose_device(options.device, options.allow_fallback ? seconds_saved_by_gpu(ahead, thread_count())
                                                           : kSecondsToRepayGpu);
  choice.device_wanted = options.device.kind == Kind::opencl ||
                         (options.device.kind == Kind::automatic && !options.allow_fallback);
  return choice;
}

Limits planning_limits(Limits limits, const EngineOptions& options, std::span<const Operation> ahead) {
  limits.cap = options.device_memory;
  if (!limits.unified_memory) return limits;
  std::int64_t needed = 0;
  for (const Operation& operation : ahead) needed = std::max(needed, operation.host_bytes);
  limits.cap =
      std::clamp<std::int64_t>(host_memory() - needed, 1, std::max<std::int64_t>(1, limits.budget()));
  return limits;
}

std::string cpu_instruction_set() { return cpu::instruction_sets().front(); }

const char* name_of(DeviceKind kind) {
  return kind == DeviceKind::gpu ? "GPU" : kind == DeviceKind::cpu ? "CPU" : "accelerator";
}

DeviceChoice choose_device(const DeviceRequest& request, double seconds_saved_by_gpu,
                           const std::function<opencl::DeviceList()>& list) {
  if (request.kind == DeviceRequest::Kind::cpu) return {std::nullopt, "the CPU was asked for"};
  const bool automatic = request.kind == DeviceRequest::Kind::automatic;
  if (automatic && seconds_saved_by_gpu < kSecondsToRepayGpu) {
    return {std::nullopt, "the job is too short to repay starting a GPU"};
  }
  opencl::DeviceList found = list();
  if (found.devices.empty()) return {std::nullopt, found.why_empty};

  std::vector<DeviceInfo>& devices = found.devices;
  const std::optional<DeviceKind> kind = automatic ? DeviceKind::gpu : kind_of(request.type);
  if (kind) std::erase_if(devices, [&](const DeviceInfo& device) { return device.kind != *kind; });
  const std::string wanted = kind ? fmt::format("OpenCL {}", name_of(*kind)) : "OpenCL device";
  if (devices.empty()) {
    return {std::nullopt, fmt::format("there is no {}{}", wanted,
                                      automatic ? ", and auto takes no other OpenCL device" : "")};
  }
  if (!request.index) {
    return {*std::max_element(devices.begin(), devices.end(), ranks_below),
            fmt::format("it is the {} {}", devices.size() == 1 ? "only" : "most capable", wanted)};
  }
  if (*request.index >= std::ssize(devices)) {
    return {std::nullopt, fmt::format("there is no {} number {}; the last is number {}", wanted,
                                      *request.index, devices.size() - 1)};
  }
  return {devices[*request.index], fmt::format("{} number {} was asked for", wanted, *request.index)};
}

}  // namespace voxwarp
