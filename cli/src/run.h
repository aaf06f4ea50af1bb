// What `register` and `transform` share: from checking the job to writing its summary.
#pragma once

#include "commands.h"
#include "console.h"
#include "image_output.h"
#include "report.h"

namespace voxwarp::cli {

class Run {
 public:
  Run(const char* command, const ComputeArguments& arguments, Console& console);

  void warn(const std::vector<std::string>& warnings);

  /// Names files that no output may replace. Empty paths are harmless.
  void protect(const std::vector<fs::path>& inputs);
  /// Throws InputError if `output` would replace one of those, or warns where that is allowed. Writing checks
  /// too, but only once the work is done.
  void check_output(const fs::path& output);

  /// Checks that the operations fit, makes the folder, and opens the device. Returns false after a dry run.
  /// The engine reports to `observer`, or else to the console.
  bool start(const std::vector<Operation>& operations, const std::optional<DeviceRequest>& from_file,
             EngineObserver* observer = nullptr);
  /// Times `load`, and passes on the warnings that it returns.
  void read(const std::function<std::vector<std::string>()>& load);
  void write_text(const fs::path& file, std::string_view text);
  /// `source` is null for a field or a Jacobian.
  void write_image(const ImageOutput& output, const Chain& chain, const WarpSource* source);
  /// `make` fills the file, in place of the output itself.
  void write_image(const ImageOutput& output, const std::function<void(VoxelSink&)>& make);
  /// Lists a file that was written by other means.
  void wrote(const fs::path& file) { report_.files.push_back(file.filename().string()); }
  /// Prints the summary and writes it as JSON.
  void finish();
  /// After finish(): throws VerdictError if `strict` and the verdict is not ok.
  void heed_verdict(bool strict);
  /// Writes the summary.json of a registration that could not go on.
  void record_failure(const std::string& reason);

  Context& context() { return context_; }
  /// For what the public API leaves out: pyramid images, and the residual of inverted points.
  Engine& engine() { return *Internals::of(context_).engine; }
  Timers& timers() { return report_.timers; }
  Report& report() { return report_; }

 private:
  void close_report();
  void write_summary();

  const ComputeArguments& arguments_;
  Console& console_;
  Stopwatch clock_;
  Report report_;
  Context context_;
  std::vector<fs::path> inputs_;
};

std::vector<fs::path> inputs_of(const RegisterArguments& arguments);

EngineOptions engine_options(const ComputeArguments& arguments,
                             const std::optional<DeviceRequest>& from_file);
/// Makes it if need be, and checks that it can be written to.
void prepare_folder(const fs::path& folder);

void print_dry_run(const std::vector<Operation>& operations, const EngineOptions& options, Console& console);

}  // namespace voxwarp::cli
