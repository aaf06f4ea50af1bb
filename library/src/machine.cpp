#include "voxwarp/machine.h"

#include <fmt/core.h>

#include "core/parallel.h"
#include "registration/device_choice.h"
#include "results/record.h"

namespace voxwarp {

std::vector<OpenclDevice> opencl_devices() {
  std::vector<OpenclDevice> devices;
  for (const opencl::DeviceInfo& device : opencl::list_devices().devices)
    devices.push_back({device.index, device.name, device.kind == opencl::DeviceKind::gpu,
                       device.limits.unified_memory, device.platform});
  return devices;
}

std::vector<std::string> describe_devices() {
  std::vector<std::string> lines;
  lines.push_back(library::describe_cpu(cpu_instruction_set(), core_count()));
  lines.push_back(fmt::format("    memory {}", format_bytes(host_memory())));
  opencl::DeviceList list = opencl::list_devices();
  for (const opencl::DeviceInfo& device : list.devices) {
    const Limits& limits = device.limits;
    lines.push_back(library::describe(device));
    lines.push_back(fmt::format("    {}, driver {}, {} compute units", device.platform, device.driver,
                                device.compute_units));
    lines.push_back(fmt::format("    memory {}{}, of which voxwarp uses up to {}; largest buffer {}",
                                format_bytes(limits.memory),
                                limits.unified_memory ? " shared with the host" : "",
                                format_bytes(limits.budget()), format_bytes(limits.largest_buffer)));
    lines.push_back(fmt::format("    local memory {}, work-groups of up to {}",
                                format_bytes(limits.local_memory), limits.work_group));
  }
  lines.emplace_back();
  for (std::string& advice : opencl::driver_advice()) lines.push_back(std::move(advice));
  constexpr double kLongJobCoreSeconds = 3600;
  const Operation long_job{.core_seconds = kLongJobCoreSeconds};
  const DeviceChoice choice = choose_device({.opencl = {.cache_folder = opencl::default_cache_folder()}},
                                            {&long_job, 1}, {}, {.list = [&] { return list; }});
  if (choice.device) {
    lines.push_back(fmt::format(
        "auto takes opencl:{} for work that is long enough to repay starting it, and else the CPU.",
        choice.device->index));
  } else {
    lines.push_back(fmt::format("auto takes the CPU, because {}.", choice.reason));
  }
  return lines;
}

std::string instruction_set() { return cpu_instruction_set(); }

std::filesystem::path default_program_cache() { return opencl::default_cache_folder(); }

void with_thread_limit(int threads, const std::function<void()>& work) {
  if (threads < 1) throw InputError("a limit on threads is at least 1");
  threads < core_count() ? with_threads(threads, work) : work();
}

}  // namespace voxwarp
