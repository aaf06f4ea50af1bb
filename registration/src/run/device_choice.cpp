#include "registration/device_choice.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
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

/// GPUs before other devices, those with their own memory before those that share the host's, and then by
/// memory. Compute units do not compare across vendors.
bool ranks_below(const DeviceInfo& a, const DeviceInfo& b) {
  const auto rank = [](const DeviceInfo& device) {
    return std::tuple(device.kind == DeviceKind::gpu, !device.limits.unified_memory, device.limits.memory);
  };
  return rank(a) < rank(b);
}

/// The best device of a kind that has not failed, or the one at `index` among those of the kind.
DeviceChoice pick_device(opencl::DeviceList found, std::optional<DeviceKind> kind, std::optional<int> index,
                         const DeviceHistory& history) {
  if (found.devices.empty()) return {std::nullopt, found.why_empty};
  std::vector<DeviceInfo>& devices = found.devices;
  if (kind) std::erase_if(devices, [&](const DeviceInfo& device) { return device.kind != *kind; });
  const std::string wanted = kind ? fmt::format("OpenCL {}", name_of(*kind)) : "OpenCL device";
  if (devices.empty()) return {std::nullopt, "there is no " + wanted};
  if (index && *index >= std::ssize(devices)) {
    return {std::nullopt, fmt::format("there is no {} number {}; the last is number {}", wanted, *index,
                                      devices.size() - 1)};
  }
  const std::string reason =
      index ? fmt::format("{} number {} was asked for", wanted, *index)
            : fmt::format("it is the {} {}", devices.size() == 1 ? "only" : "most capable", wanted);
  if (index) devices = {devices[*index]};
  const DeviceInfo first = devices.front();
  const bool passes_over = std::erase_if(devices, [&](const DeviceInfo& device) {
                             return history.retired.contains(device.index);
                           }) > 0;
  if (devices.empty())
    return {std::nullopt,
            fmt::format("{} has failed before: {}", first.name, history.retired.at(first.index))};
  return {*std::ranges::max_element(devices, ranks_below),
          reason + (passes_over ? " that has not failed" : "")};
}

/// The GPU that `auto` considers. An index counts all devices, as `voxwarp devices` does.
DeviceChoice pick_gpu(opencl::DeviceList found, std::optional<int> index, const DeviceHistory& history) {
  if (!index) return pick_device(std::move(found), DeviceKind::gpu, std::nullopt, history);
  DeviceChoice choice = pick_device(std::move(found), std::nullopt, index, history);
  if (!choice.device || choice.device->kind == DeviceKind::gpu) return choice;
  return {std::nullopt, fmt::format("OpenCL device number {} is not a GPU", *index)};
}

DeviceChoice choose_automatically(const EngineOptions& options, std::span<const Operation> ahead,
                                  const DeviceHistory& history, const MachineProbe& machine) {
  // A GPU whose node voxwarp does not know is still found by a job that can spare the time to look.
  constexpr double kWorthLookingAnyway = 2;
  const bool shows_gpu = machine.may_have_gpu();
  const CostModel costs = machine.costs ? *machine.costs : cost_model_for(options);
  const Workload now = Workload::of(ahead);
  Workload so_far = history.forgone;
  so_far += now;
  const auto most_saved = [&](const Workload& work) { return costs.seconds_on_cpu(work) - work.gpu_seconds; };
  if (!shows_gpu && most_saved(now) < kWorthLookingAnyway) return {std::nullopt, "this machine shows no GPU"};
  if (most_saved(now) <= 0 || most_saved(so_far) < CostModel::kQuickestStart)
    return {std::nullopt, "the job is too short to repay starting a GPU"};

  DeviceChoice choice = pick_gpu(machine.list(), options.device.index, history);
  if (!choice.device) return choice;
  const DeviceInfo gpu = *choice.device;
  const double on_gpu = costs.seconds_on(gpu, now), on_cpu = costs.seconds_on_cpu(now);
  if (std::isinf(on_gpu)) {
    return {std::nullopt,
            fmt::format("{} is an integrated GPU, which auto takes only once `voxwarp bench` or another "
                        "run has shown that it is faster",
                        gpu.name)};
  }
  if (on_gpu >= on_cpu)
    return {std::nullopt, fmt::format("{} is not expected to be faster at this job", gpu.name)};
  const int programs = machine.programs_to_compile(gpu, options.opencl, programs_of(ahead));
  if (costs.seconds_on(gpu, so_far) + costs.seconds_to_start(gpu, programs) >= costs.seconds_on_cpu(so_far)) {
    return {std::nullopt, fmt::format("the job is too short to repay starting {}{}", gpu.name,
                                      programs > 0 ? " and compiling its programs" : "")};
  }
  choice.reason +=
      fmt::format(", and should take about {:.1f} s for {:.1f} s of the CPU's work", on_gpu, on_cpu);
  return choice;
}

}  // namespace

CostModel cost_model_for(const EngineOptions& options) {
  return {MeasuredCosts(options.opencl.cache_folder), thread_count()};
}

std::vector<opencl::ProgramVariant> programs_of(std::span<const Operation> operations) {
  std::vector<opencl::ProgramVariant> programs;
  for (const Operation& operation : operations)
    programs.insert(programs.end(), operation.programs.begin(), operation.programs.end());
  return programs;
}

DeviceChoice choose_device(const EngineOptions& options, std::span<const Operation> ahead,
                           const DeviceHistory& history, const MachineProbe& machine) {
  const DeviceRequest& request = options.device;
  if (request.kind == DeviceRequest::Kind::cpu) return {std::nullopt, "the CPU was asked for"};
  const bool automatic = request.kind == DeviceRequest::Kind::automatic;
  // Whoever forbids the CPU wants a device, however short the job.
  if (automatic && options.allow_fallback) return choose_automatically(options, ahead, history, machine);
  DeviceChoice choice = automatic
                            ? pick_gpu(machine.list(), request.index, history)
                            : pick_device(machine.list(), kind_of(request.type), request.index, history);
  if (automatic && !choice.device) choice.reason += ", and auto takes no other OpenCL device";
  choice.device_wanted = true;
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

}  // namespace voxwarp
