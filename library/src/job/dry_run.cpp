#include <fmt/core.h>

#include "job/run.h"
#include "registration/device_choice.h"

namespace voxwarp::library {

DryRun plan_operations(const std::vector<Operation>& operations, const EngineOptions& options) {
  const DeviceChoice choice = choose_device(options, operations);
  const Limits limits =
      planning_limits(choice.device ? choice.device->limits : Limits{}, options, operations);
  DryRun dry{.device = choice.device ? choice.device->name : "cpu"};
  std::vector<std::string>& lines = dry.lines;
  lines.push_back(
      fmt::format("Device  {}: {}", choice.device ? describe(*choice.device) : "cpu", choice.reason));
  if (choice.device) {
    lines.push_back(fmt::format("        {} may be used, in buffers of up to {}",
                                format_bytes(limits.budget()), format_bytes(limits.buffer_limit())));
  }
  lines.push_back(fmt::format("Host    {} of memory", format_bytes(host_memory())));
  lines.emplace_back();

  constexpr std::string_view kRow = "{:33}{:7}{:>14}{:>13}{}";
  lines.push_back(fmt::format(kRow, "Operation", "Plan", "Device memory", "Host memory", ""));
  std::string refusal = choice.device || !choice.device_wanted ? "" : choice.reason;
  for (const Operation& operation : operations) {
    const Plan plan =
        choice.device ? make_plan(operation.footprint(limits.group_size()), limits) : Plan{Placement::cpu};
    const bool on_cpu = plan.placement == Placement::cpu;
    dry.operations.push_back({operation.name, name_of(plan.placement), plan.reason, on_cpu ? 0 : plan.bytes,
                              operation.host_bytes});
    lines.push_back(fmt::format(kRow, operation.name, name_of(plan.placement),
                                on_cpu ? "-" : format_bytes(plan.bytes), format_bytes(operation.host_bytes),
                                plan.reason.empty() ? "" : "  " + plan.reason));
    if (on_cpu && choice.device && refusal.empty()) refusal = operation.name + ": " + plan.reason;
  }
  if (!options.allow_fallback && !refusal.empty()) {
    dry.obstacle = "the job cannot stay on OpenCL, and --no-fallback forbids the CPU: " + refusal;
    return dry;
  }
  try {
    check_host_memory(operations, host_memory());
  } catch (const InputError& shortage) {
    dry.obstacle = shortage.what();
  }
  return dry;
}

}  // namespace voxwarp::library
