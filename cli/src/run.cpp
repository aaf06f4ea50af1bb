#include "run.h"

#include <fmt/format.h>
#include <unistd.h>

#include "io/text_file.h"

namespace voxwarp::cli {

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

bool Run::start(const std::vector<Operation>& operations, const std::optional<DeviceRequest>& from_file,
                Observer* observer) {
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
  io::write_text(file, text);
  wrote(file);
}

void Run::write_image(const ImageOutput& output, const Chain& chain, const WarpSource* source) {
  write_image(output, [&](VoxelSink& sink) { output.make(context_, chain, source, sink); });
}

void Run::write_image(const ImageOutput& output, const std::function<void(VoxelSink&)>& make) {
  warn(output.warnings);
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

void Run::record_failure(const std::string& reason) {
  close_report();
  report_.summary.judgement = {Verdict::failed, {reason}};
  if (arguments_.writes_summary) write_text(arguments_.out / "summary.json", summary_json(report_));
}

void Run::finish() {
  close_report();
  if (arguments_.writes_summary) write_text(arguments_.out / "summary.json", summary_json(report_));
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
