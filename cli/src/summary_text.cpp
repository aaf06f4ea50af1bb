#include <fmt/format.h>

#include "registration/device_choice.h"
#include "report.h"

namespace voxwarp::cli {
namespace {

void print_timers(const std::vector<Timers::Entry>& entries, int depth, Console& console) {
  for (const Timers::Entry& entry : entries) {
    console.line(fmt::format("{:9.1f} ms  {:{}}{}", 1000 * entry.seconds, "", 2 * depth, entry.name));
    print_timers(entry.children, depth + 1, console);
  }
}

}  // namespace

const char* device_of(const StageSummary& stage) {
  const auto on_device = std::count_if(stage.levels.begin(), stage.levels.end(),
                                       [](const LevelSummary& level) { return level.placed.on_device; });
  return on_device == 0 ? "cpu" : on_device == std::ssize(stage.levels) ? "opencl" : "mixed";
}

std::string describe(const opencl::DeviceInfo& device) {
  return fmt::format("opencl:{}, {} ({})", device.index, device.name,
                     device.kind == opencl::DeviceKind::cpu ? "a CPU, not a GPU" : name_of(device.kind));
}

std::string describe_cpu(const std::string& instruction_set, int threads) {
  return fmt::format("cpu, {}, {} thread{}", instruction_set, threads, threads == 1 ? "" : "s");
}

void print_summary(const Report& report, Console& console) {
  const Summary& summary = report.summary;
  const auto row = [&](std::string_view label, std::string_view text) {
    console.line(fmt::format("{:10}{}", label, text));
  };
  row("Device", fmt::format("{}: {}",
                            summary.device ? describe(*summary.device)
                                           : describe_cpu(summary.instruction_set, summary.threads),
                            summary.device_reason));
  for (std::size_t number = 0; number < summary.stages.size(); ++number) {
    const StageSummary& stage = summary.stages[number];
    const std::optional<double>& metric = stage.levels.back().metric;
    row(fmt::format("Stage {}", number),
        fmt::format("{}: {}, {:.2f} s, {}",
                    !stage.name.empty()
                        ? stage.name
                        : std::filesystem::path(report.parameter_files[number]).filename().string(),
                    device_of(stage), stage.seconds,
                    metric ? fmt::format("final metric {:.6g}", *metric) : "no iterations"));
    if (stage.left_out) row("", "left out: it explains too little that the stages before had not");
  }
  for (const InverseResidual& residual : summary.residuals) {
    row("Inverse", fmt::format("{}: residual {:.2g} on average and {:.2g} at most, over {} points",
                               residual.output, residual.mean_mm, residual.largest_mm, residual.points));
  }
  for (const Setback& cut : summary.budget_cuts) row("Replanned", cut.operation + ": " + cut.reason);
  for (const Setback& fallback : summary.fallbacks)
    row("Fallback", fallback.operation + " ran on the CPU, for the reason above");
  std::vector<std::string> phases;
  for (const Timers::Entry& phase : report.timers.phases()) {
    if (phase.seconds >= 0.005) phases.push_back(fmt::format("{} {:.2f}", phase.name, phase.seconds));
  }
  row("Time",
      fmt::format("{:.2f} s{}{}", report.seconds, phases.empty() ? "" : ": ", fmt::join(phases, ", ")));
  if (summary.device_counts.programs_compiled > 0) {
    row("", fmt::format("{:.2f} s of that built kernels, which are now cached",
                        summary.device_counts.build_seconds));
  }
  if (!report.warnings.empty()) row("Warnings", fmt::format("{}, above", report.warnings.size()));
  constexpr std::size_t kMostNames = 12;
  const auto named = std::span(report.files).first(std::min(kMostNames, report.files.size()));
  const std::size_t others = report.files.size() - named.size();
  row("Wrote", fmt::format("{}: {}{}", report.folder.string(), fmt::join(named, ", "),
                           others > 0 ? fmt::format(" and {} more", others) : ""));
  if (const std::optional<LandmarkScores>& scores = report.landmarks) {
    row("Landmarks",
        fmt::format("mean error {:.3g} before and {:.3g} after (median {:.3g}, largest {:.3g}), at {} points",
                    scores->before.mean, scores->after.mean, scores->after.median, scores->after.largest,
                    scores->count));
  }
  if (const std::optional<LabelScores>& scores = report.labels) {
    row("Labels", fmt::format("mean Dice {:.3f} before and {:.3f} after, over {} label{}", scores->before,
                              scores->after, scores->each.size(), scores->each.size() == 1 ? "" : "s"));
  }
  if (!summary.judgement) return;
  row("Verdict", name_of(summary.judgement->verdict));
  for (const std::string& reason : summary.judgement->reasons) row("", "- " + reason);
}

void print_profile(const Report& report, Console& console) {
  console.line();
  console.line("Wall clock");
  print_timers(report.timers.entries(), 0, console);
  if (!report.summary.device) return;
  const opencl::DeviceCounts& counts = report.summary.device_counts;
  std::vector<Timers::Entry> commands{{"building programs (wall clock)", counts.build_seconds}};
  for (const auto& command : counts.seconds) commands.push_back({command.first, command.second});
  std::sort(commands.begin(), commands.end(),
            [](const auto& a, const auto& b) { return a.seconds > b.seconds; });
  console.line("On the device, from OpenCL events");
  print_timers(commands, 0, console);
}

}  // namespace voxwarp::cli
