#include <fmt/core.h>

#include "commands.h"
#include "core/parallel.h"
#include "registration/device_choice.h"
#include "report.h"

namespace voxwarp::cli {

void run(const DevicesArguments& /*arguments*/, Console& console) {
  console.line(describe_cpu(cpu_instruction_set(), core_count()));
  console.line(fmt::format("    memory {}", format_bytes(host_memory())));
  opencl::DeviceList list = opencl::list_devices();
  for (const opencl::DeviceInfo& device : list.devices) {
    const Limits& limits = device.limits;
    console.line(describe(device));
    console.line(fmt::format("    {}, driver {}, {} compute units", device.platform, device.driver,
                             device.compute_units));
    console.line(fmt::format("    memory {}{}, of which voxwarp uses up to {}; largest buffer {}",
                             format_bytes(limits.memory),
                             limits.unified_memory ? " shared with the host" : "",
                             format_bytes(limits.budget()), format_bytes(limits.largest_buffer)));
    console.line(fmt::format("    local memory {}, work-groups of up to {}",
                             format_bytes(limits.local_memory), limits.work_group));
  }
  console.line();
  const DeviceChoice choice = choose_device({}, kSecondsToRepayGpu, [&] { return list; });
  if (choice.device) {
    console.line(
        fmt::format("auto takes opencl:{}, because {}. Jobs too short to repay starting it stay on the CPU.",
                    choice.device->index, choice.reason));
  } else {
    console.line(fmt::format("auto takes the CPU, because {}.", choice.reason));
  }
}

}  // namespace voxwarp::cli
