#include "run.h"

#include <fmt/format.h>
#include <unistd.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "file_names.h"
#include "io/text_file.h"

namespace voxwarp::cli {
namespace {

bool holds_verdict(const fs::path& summary) {
  std::error_code absent;
  return fs::is_regular_file(summary, absent) &&
         nlohmann::json::parse(std::ifstream(summary), nullptr, false).contains("verdict");
}

}  // namespace

std::vector<fs::path> inputs_of(const RegisterArguments& arguments) {
  const ScoreArguments& scores = arguments.scores;
  std::vector inputs{arguments.fixed_points,  arguments.moving_points, scores.fixed_landmarks,
                     scores.moving_landmarks, scores.fixed_labels,     scores.moving_labels};
  for (const auto* list :
       {&arguments.fixed, &arguments.moving, &arguments.fixed_masks, &arguments.moving_masks})
    inputs.insert(inputs.end(), list->begin(), list->end());
  return inputs;
}

EngineOptions engine_options(const ComputeArguments& arguments,
                             const std::optional<DeviceRequest>& from_file) {
  return {.device = arguments.device.value_or(from_file.value_or(DeviceRequest{})),
          .allow_fallback = !arguments.no_fallback,
          .device_memory = arguments.device_memory,
          .opencl = {.cache_folder = opencl::default_cache_folder(), .profile = arguments.profile}};
}

void prepare_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error && access(folder.c_str(), W_OK | X_OK) != 0) error.assign(errno, std::generic_category());
  if (error)
    throw OutputError(
        fmt::format("{}: cannot be the folder for the results: {}", folder.string(), error.message()));
}

Run::Run(const char* command, const ComputeArguments& arguments, Console& console)
    : arguments_(arguments), console_(console), report_{.command = command, .folder = arguments.out} {}

void Run::warn(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) {
    if (std::find(report_.warnings.begin(), report_.warnings.end(), warning) != report_.warnings.end())
      continue;
    report_.warnings.push_back(warning);
    console_.warning(warning);
  }
}

void Run::protect(const std::vector<fs::path>& inputs) {
  inputs_.insert(inputs_.end(), inputs.begin(), inputs.end());
}

void Run::check_output(const fs::path& output) {
  for (const fs::path& input : inputs_) {
    if (!would_overwrite(output, input)) continue;
    if (!arguments_.may_overwrite_inputs)
      throw InputError(input.string() + ": the run would overwrite this input; choose another -out");
    warn({input.string() + ": a result overwrites this input"});
  }
}

bool Run::start(const std::vector<Operation>& operations, const std::optional<DeviceRequest>& from_file,
                EngineObserver* observer) {
  const EngineOptions options = engine_options(arguments_, from_file);
  if (arguments_.dry_run) print_dry_run(operations, options, console_);
  check_host_memory(operations, host_memory());
  if (arguments_.dry_run) return false;
  Internals::of(context_).hosted = true;
  Internals::of(context_).engine.emplace(options, operations, observer != nullptr ? *observer : console_,
                                         timers());
  prepare_folder(arguments_.out);
  return true;
}

void Run::read(const std::function<std::vector<std::string>()>& load) {
  const Timers::Scope timer(timers(), "reading");
  console_.progress("reading", 0);
  warn(load());
}

void Run::write_text(const fs::path& file, std::string_view text) {
  check_output(file);
  io::write_text(file, text);
  wrote(file);
}

void Run::write_image(const ImageOutput& output, const Chain& chain, const WarpSource* source) {
  write_image(output, [&](VoxelSink& sink) { output.make(context_, chain, source, sink); });
}

void Run::write_image(const ImageOutput& output, const std::function<void(VoxelSink&)>& make) {
  warn(output.warnings);
  check_output(output.file);
  const std::unique_ptr<io::ImageWriter> writer =
      io::open_image(output.file, output.header, output.settings.compress);
  make(*writer);
  const Timers::Scope timer(timers(), "writing");
  console_.stop_if_interrupted();
  writer->commit();
  wrote(output.file);
}

void Run::close_report() {
  report_.summary = engine().summary();
  const auto& later = report_.summary.warnings;
  report_.warnings.insert(report_.warnings.end(), later.begin(), later.end());
  report_.seconds = clock_.seconds();
}

void Run::write_summary() {
  if (!arguments_.writes_summary) return;
  fs::path file = arguments_.out / "summary.json";
  // Only another registration may take the place of one.
  if (!report_.summary.judgement && holds_verdict(file))
    file.replace_extension(fmt::format("{}.json", report_.command));
  write_text(file, summary_json(report_));
}

void Run::record_failure(const std::string& reason) {
  close_report();
  report_.summary.judgement = {Verdict::failed, {reason}};
  write_summary();
}

void Run::finish() {
  close_report();
  write_summary();
  print_summary(report_, console_);
  if (!arguments_.profile) return;
  Console aloud;  // Whatever the log level.
  print_profile(report_, aloud);
}

void Run::heed_verdict(bool strict) {
  const Judgement& judgement = report_.summary.judgement.value();
  if (judgement.verdict == Verdict::ok) return;
  const std::string text = fmt::format("the verdict is {}: {}", name_of(judgement.verdict),
                                       fmt::join(judgement.reasons, ". Also, "));
  if (strict) throw VerdictError(text);
  if (arguments_.quiet && arguments_.writes_summary) warn({text});  // No printed summary has said it.
}

}  // namespace voxwarp::cli
