#include <fmt/core.h>

#include "registration/device_choice.h"
#include "run.h"

namespace voxwarp::cli {

void print_dry_run(const std::vector<Operation>& operations, const EngineOptions& options, Console& console) {
  const DeviceChoice choice = choose_device(options, operations);
  const Limits limits =
      planning_limits(choice.device ? choice.device->limits : Limits{}, options, operations);
  console.line(
      fmt::format("Device  {}: {}", choice.device ? describe(*choice.device) : "cpu", choice.reason));
  if (choice.device) {
    console.line(fmt::format("        {} may be used, in buffers of up to {}", format_bytes(limits.budget()),
                             format_bytes(limits.buffer_limit())));
  }
  console.line(fmt::format("Host    {} of memory", format_bytes(host_memory())));
  console.line();

  constexpr std::string_view kRow = "{:33}{:7}{:>14}{:>13}{}";
  console.line(fmt::format(kRow, "Operation", "Plan", "Device memory", "Host memory", ""));
  std::string refusal = choice.device || !choice.device_wanted ? "" : choice.reason;
  for (const Operation& operation : operations) {
    const Plan plan =
        choice.device ? make_plan(operation.footprint(limits.group_size()), limits) : Plan{Placement::cpu};
    const bool on_cpu = plan.placement == Placement::cpu;
    console.line(fmt::format(kRow, operation.name, name_of(plan.placement),
                             on_cpu ? "-" : format_bytes(plan.bytes), format_bytes(operation.host_bytes),
                             plan.reason.empty() ? "" : "  " + plan.reason));
    if (on_cpu && choice.device && refusal.empty()) refusal = operation.name + ": " + plan.reason;
  }
  if (!options.allow_fallback && !refusal.empty()) {
    throw DeviceError("the job cannot stay on OpenCL, and --no-fallback forbids the CPU: " + refusal);
  }
}

}  // namespace voxwarp::cli
