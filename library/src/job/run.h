// What every job shares: from its turn at the context to its result.
#pragma once

#include "io/text_file.h"
#include "results/image_output.h"
#include "results/result.h"

namespace voxwarp::library {

class Run : EngineObserver {
 public:
  /// Runs `work` in the context's turn, on its threads. It is a dry run if there is a `plan` to fill.
  static Result perform(Context& context, const char* command, Observer* observer, DryRun* plan,
                        const std::function<void(Run&)>& work);

  /// Without this call, the job writes no file.
  ResultsFolder& use_folder(const fs::path& path, ResultsFolder::Role role,
                            Dialect dialect = Dialect::voxwarp);
  /// Null if the job has none.
  ResultsFolder* folder() { return folder_ ? &*folder_ : nullptr; }
  /// Names the files that the job reads, which no result may replace.
  void protect(const FilesRead& inputs);
  void warn(const Warnings& warnings);
  /// Passes on its warnings, and checks that it destroys nothing.
  void plan_output(const ImageOutput& output);

  /// Checks that the operations fit, and opens the device and the folder. Returns false after a dry run.
  /// `levels` is told of the levels of a registration.
  bool start(const std::vector<Operation>& operations, const std::optional<DeviceRequest>& from_keys = {},
             EngineObserver* levels = nullptr);
  /// The same for a job that computes nothing on the engine.
  void start_writing();
  /// Times `load`, and passes on the warnings that it returns.
  void read(const std::function<Warnings()>& load);
  /// Lets the observer end the job.
  void check_interrupt() { observer_.progress(reached_, operation_); }
  /// Counts one of the operations as done, unless it is a level, which counts by itself.
  void advance() { ++operations_done_; }
  void write_image(const ImageOutput& output, const ChainSource& chains, const WarpSource* source,
                   bool last_use = false);
  void write_texts(const std::vector<io::TextFile>& files);
  /// Completes the record, and commits the folder. A registration that could not go on gives its `failure`.
  void finish(const std::optional<std::string>& failure = {});

  Observer& observer() { return observer_; }
  Engine& engine() { return *context_.engine; }
  Timers& timers() { return record().timers; }
  Record& record() { return contents_->record; }
  /// These two are for the job to fill.
  Result& result() { return result_; }
  Internals::ResultContents& contents() { return *contents_; }

 private:
  Run(Context& context, const char* command, Observer& observer, DryRun* plan);

  void wait_for_folder();
  void progress(std::string_view operation, double fraction) override;
  void warning(const std::string& text) override { observer_.warning(text); }
  Detail level_started(LevelId level) override { return levels_->level_started(level); }
  void iterated(LevelId level, std::span<const IterationRow> rows, const Link* reached) override {
    levels_->iterated(level, rows, reached);
  }
  void level_ended(LevelId level, const Link& reached, const LevelSummary& summary) override;
  void series_level_ended(LevelId level, const Stack& reached, const LevelSummary& summary) override;

  Internals::ContextContents& context_;
  Observer& observer_;
  DryRun* plan_;
  Stopwatch clock_;
  Result result_;
  std::shared_ptr<Internals::ResultContents> contents_ = std::make_shared<Internals::ResultContents>();
  std::optional<ResultsFolder> folder_;
  EngineObserver no_levels_;
  EngineObserver* levels_ = &no_levels_;
  bool started_ = false, waited_ = false;
  std::size_t operations_ = 1, operations_done_ = 0;
  double reached_ = 0;
  std::string operation_ = "reading";
};

DryRun plan_operations(const std::vector<Operation>& operations, const EngineOptions& options);

}  // namespace voxwarp::library
