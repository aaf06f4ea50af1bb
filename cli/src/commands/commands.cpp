// Each command makes a job of its arguments, and prints what comes of it.
#include "commands/commands.h"

#include <fmt/format.h>

#include "console.h"

namespace voxwarp::cli {
namespace {

void print(const std::vector<std::string>& lines, Console& console) {
  for (const std::string& line : lines) console.line(line);
}

template <class AnyJob>
Result run_and_print(const AnyJob& job, const ComputeArguments& compute, Console& console) {
  Result result = compute.open_context != nullptr ? compute.open_context->run(job, &console)
                                                  : Context(context_settings(compute)).run(job, &console);
  print(result.lines(), console);
  if (!compute.context.profile) return result;
  Console aloud;  // Whatever the log level.
  print(result.profile(), aloud);
  return result;
}

/// Gives nothing after a dry run.
template <class AnyJob>
std::optional<Result> run_or_plan(AnyJob job, const ComputeArguments& compute, Console& console) {
  job.folder = compute.out;
  if (!compute.dry_run) return run_and_print(job, compute, console);
  const DryRun plan = Context(context_settings(compute)).dry_run(job);
  for (const std::string& warning : plan.warnings) console.warning(warning);
  print(plan.lines, console);
  if (!plan.obstacle.empty()) throw Error(plan.obstacle);
  return std::nullopt;
}

void heed_verdict(const RunSummary& summary, const RegisterArguments& arguments, Console& console) {
  if (summary.verdict == Verdict::ok) return;
  const std::string text = fmt::format("the verdict is {}: {}", verdict_name(summary.verdict.value()),
                                       fmt::join(summary.reasons, ". Also, "));
  // elastix's callers take any other status than 0 to mean that there are no results.
  const bool has_failed = summary.verdict == Verdict::failed && arguments.compute.dialect != Dialect::elastix;
  if (arguments.strict || has_failed) throw VerdictError(text);
  // No printed summary has said it, or one has that elastix's users do not look for.
  if (arguments.compute.quiet || arguments.compute.dialect == Dialect::elastix) console.warning(text);
}

}  // namespace

ContextSettings context_settings(const ComputeArguments& compute) {
  ContextSettings settings = compute.context;
  settings.kept_bytes = 0;  // The context runs a single job.
  settings.program_cache = default_program_cache();
  return settings;
}

std::vector<std::string> input_flags(const RegisterArguments& job) {
  std::vector<std::string> words;
  const auto add = [&](const std::string& flag, const fs::path& file) {
    if (!file.empty()) words.insert(words.end(), {flag, file.string()});
  };
  const auto add_numbered = [&](const std::string& flag, const std::vector<fs::path>& files) {
    for (std::size_t i = 0; i < files.size(); ++i)
      add(files.size() > 1 ? flag + std::to_string(i) : flag, files[i]);
  };
  add_numbered("-f", job.fixed);
  add_numbered("-m", job.moving);
  add_numbered("-fMask", job.fixed_masks);
  add_numbered("-mMask", job.moving_masks);
  add("-fp", job.fixed_points);
  add("-mp", job.moving_points);
  add("-t0", job.initial);
  for (const fs::path& file : job.parameters) add("-p", file);
  return words;
}

std::optional<Result> run(const RegisterArguments& arguments, Console& console) {
  const auto images = [](const std::vector<fs::path>& files, const ReadSettings& reading = {}) {
    std::vector<ImageInput> inputs(files.begin(), files.end());
    for (ImageInput& input : inputs) input.reading = reading;
    return inputs;
  };
  Job job{.fixed = images(arguments.fixed, arguments.fixed_reading),
          .moving = images(arguments.moving, arguments.moving_reading),
          .fixed_masks = images(arguments.fixed_masks),
          .moving_masks = images(arguments.moving_masks),
          .initial = arguments.initial,
          .fixed_points = arguments.fixed_points,
          .moving_points = arguments.moving_points,
          .scores = arguments.scores,
          .header_only = arguments.header_only,
          .report = arguments.report,
          .dialect = arguments.compute.dialect};
  if (!arguments.guide_labels.empty()) {
    job.fixed_guide_labels = arguments.guide_labels.front();
    job.moving_guide_labels = arguments.guide_labels.back();
  }
  for (const fs::path& file : arguments.parameters) job.steps.emplace_back(Stage::read_parameters(file));
  if (job.steps.empty()) job.steps.emplace_back(arguments.preset);
  std::optional<Result> result = run_or_plan(std::move(job), arguments.compute, console);
  if (!result) return result;
  if (arguments.report)
    console.line(fmt::format("{:10}{}", "Report", (arguments.compute.out / "report.html").string()));
  heed_verdict(result->summary, arguments, console);
  return result;
}

void run(const TransformArguments& arguments, Console& console) {
  TransformJob job = arguments.job;
  job.dialect = arguments.compute.dialect;
  job.labels = job.labels || job.warp.interpolator == Interpolator::label;
  run_or_plan(std::move(job), arguments.compute, console);
}

void run(const TemplateArguments& arguments, Console& console) {
  const std::optional<Result> result = run_or_plan(arguments.job, arguments.compute, console);
  if (!result) return;
  const std::vector<SubjectOutcome>& subjects = result->summary.subjects;
  const auto failed = std::ranges::count(subjects, Verdict::failed, &SubjectOutcome::verdict);
  if (failed == 0) return;
  throw VerdictError(fmt::format("the verdict is failed for {} of {} subjects; {} lists them first", failed,
                                 subjects.size(), (arguments.compute.out / "report.html").string()));
}

void run(const ProjectArguments& arguments, Console& console) {
  run_or_plan(arguments.job, arguments.compute, console);
}
void run(const ConvertArguments& arguments, Console& console) {
  run_and_print(arguments.job, arguments.compute, console);
}
void run(const ReportArguments& arguments, Console& console) {
  run_and_print(arguments.job, arguments.compute, console);
}
void run(const DevicesArguments& /*arguments*/, Console& console) { print(describe_devices(), console); }

}  // namespace voxwarp::cli
