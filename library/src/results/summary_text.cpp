#include <fmt/format.h>

#include "core/text.h"
#include "registration/device_choice.h"
#include "results/record.h"

namespace voxwarp::library {
namespace {

void list_timers(const std::vector<Timers::Entry>& entries, int depth, std::vector<std::string>& lines) {
  for (const Timers::Entry& entry : entries) {
    lines.push_back(fmt::format("{:9.1f} ms  {:{}}{}", 1000 * entry.seconds, "", 2 * depth, entry.name));
    list_timers(entry.children, depth + 1, lines);
  }
}

std::vector<std::string> cohort_lines(const Record& record) {
  constexpr std::ptrdiff_t kMostOutliers = 10;
  std::vector<std::string> lines;
  const auto row = [&](std::string_view label, std::string_view text) {
    lines.push_back(fmt::format("{:10}{}", label, text));
  };
  const std::vector<SubjectOutcome>& subjects = record.subjects;
  row("Device", record.cohort->devices);
  row("Time", fmt::format("{:.2f} s", record.seconds));
  if (!record.warnings.empty()) row("Warnings", fmt::format("{}, above", record.warnings.size()));
  row("Wrote", fmt::format("{}: {}, the folders 0 to {}, {}", record.folder.string(),
                           record.cohort->template_name, subjects.size() - 1, fmt::join(record.files, ", ")));
  if (record.summary.smoothness) row("Stiffness", fmt::format("smoothness {}", *record.summary.smoothness));
  const auto [least, most] = std::ranges::minmax(subjects, {}, &SubjectOutcome::correlation);
  row("Subjects", fmt::format("{}, which correlate with the template by {:.3f} to {:.3f}", subjects.size(),
                              least.correlation, most.correlation));
  const auto outliers =
      std::ranges::count_if(subjects, [](const auto& subject) { return !subject.reasons.empty(); });
  row("Outliers", outliers == 0 ? "none" : std::to_string(outliers));
  for (const SubjectOutcome& subject : std::span(subjects).first(std::min(outliers, kMostOutliers))) {
    row("", fmt::format("- {}, {}: {}", subject.number, one_line(subject.file),
                        fmt::join(subject.reasons, ". Also, ")));
  }
  if (outliers > kMostOutliers) row("", "- and more, which the report lists");
  return lines;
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

std::vector<std::string> summary_lines(const Record& record) {
  if (record.cohort) return cohort_lines(record);
  std::vector<std::string> lines = record.remarks;
  if (record.is_brief) return lines;
  const Summary& summary = record.summary;
  const auto row = [&](std::string_view label, std::string_view text) {
    lines.push_back(fmt::format("{:10}{}", label, text));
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
                    !stage.name.empty() ? stage.name
                                        : fs::path(record.parameter_files.at(number)).filename().string(),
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
  for (const Timers::Entry& phase : record.timers.phases()) {
    if (phase.seconds >= 0.005) phases.push_back(fmt::format("{} {:.2f}", phase.name, phase.seconds));
  }
  row("Time",
      fmt::format("{:.2f} s{}{}", record.seconds, phases.empty() ? "" : ": ", fmt::join(phases, ", ")));
  if (summary.device_counts.programs_compiled > 0) {
    row("", fmt::format("{:.2f} s of that built kernels, which are now cached",
                        summary.device_counts.build_seconds));
  }
  if (!record.warnings.empty()) row("Warnings", fmt::format("{}, above", record.warnings.size()));
  constexpr std::size_t kMostNames = 12;
  const auto named = std::span(record.files).first(std::min(kMostNames, record.files.size()));
  const std::size_t others = record.files.size() - named.size();
  if (!named.empty())
    row("Wrote", fmt::format("{}{}{}", record.folder.empty() ? "" : record.folder.string() + ": ",
                             fmt::join(named, ", "), others > 0 ? fmt::format(" and {} more", others) : ""));
  if (const std::optional<LandmarkScores>& scores = record.landmarks) {
    row("Landmarks",
        fmt::format("mean error {:.3g} before and {:.3g} after (median {:.3g}, largest {:.3g}), at {} points",
                    scores->before.mean, scores->after.mean, scores->after.median, scores->after.largest,
                    scores->count));
  }
  if (const std::optional<LabelScores>& scores = record.labels) {
    row("Labels", fmt::format("mean Dice {:.3f} before and {:.3f} after, over {} label{}", scores->before,
                              scores->after, scores->each.size(), scores->each.size() == 1 ? "" : "s"));
    if (scores->surface) {
      row("Surfaces", fmt::format("{:.3g} apart on average, and {:.3g} at the 95th percentile",
                                  scores->surface->mean, scores->surface->percentile_95));
    }
  }
  if (!record.label_jacobians.empty()) {
    const auto [least, greatest] = std::ranges::minmax(record.label_jacobians, {}, &LabelJacobian::mean);
    row("Volumes", fmt::format("from {:.3g} times that of label {} to {:.3g} times that of label {}",
                               least.mean, least.value, greatest.mean, greatest.value));
  }
  if (summary.smoothness) row("Stiffness", fmt::format("smoothness {}", *summary.smoothness));
  for (const std::string& note : summary.notes) row("Note", note);
  if (!summary.judgement) return lines;
  if (const std::optional<Evidence>& evidence = summary.judgement->evidence) {
    row("Jacobian", fmt::format("{:.3g} to {:.3g}{}", evidence->least_jacobian, evidence->greatest_jacobian,
                                evidence->folded > 0
                                    ? fmt::format(", folded on {:.2g}% of the object", 100 * evidence->folded)
                                    : ""));
  }
  row("Verdict", name_of(summary.judgement->verdict));
  for (const std::string& reason : summary.judgement->reasons) row("", "- " + reason);
  return lines;
}

std::vector<std::string> profile_lines(const Record& record) {
  std::vector<std::string> lines;
  lines.emplace_back();
  lines.emplace_back("Wall clock");
  list_timers(record.timers.entries(), 0, lines);
  if (!record.summary.device) return lines;
  const opencl::DeviceCounts& counts = record.summary.device_counts;
  std::vector<Timers::Entry> commands{{"building programs (wall clock)", counts.build_seconds}};
  for (const auto& command : counts.seconds) commands.push_back({command.first, command.second});
  std::sort(commands.begin(), commands.end(),
            [](const auto& a, const auto& b) { return a.seconds > b.seconds; });
  lines.emplace_back("On the device, from OpenCL events");
  list_timers(commands, 0, lines);
  return lines;
}

// docs/series.md describes the columns. More may be added at the end.
std::string motion_table(const std::vector<MotionRow>& motion) {
  std::string text =
      "frame,time,shift_x,shift_y,shift_z,degrees_x,degrees_y,degrees_z,mean_displacement,"
      "largest_displacement,displacement_from_previous,correlation_before,correlation_after\n";
  for (const MotionRow& row : motion) {
    text += fmt::format("{},{:.10g}", &row - motion.data(), row.time);
    for (const double value :
         {row.shift[0], row.shift[1], row.shift[2], row.degrees[0], row.degrees[1], row.degrees[2],
          row.mean_displacement, row.largest_displacement, row.displacement_from_previous,
          row.correlation_before, row.correlation_after}) {
      text += fmt::format(",{:.5g}", value + 0.0);
    }
    text += '\n';
  }
  return text;
}

}  // namespace voxwarp::library
