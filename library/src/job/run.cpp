#include "job/run.h"

#include "core/parallel.h"

namespace voxwarp::library {

Result Run::perform(Context& context, const char* command, Observer* observer, DryRun* plan,
                    const std::function<void(Run&)>& work) {
  const std::scoped_lock turn(Internals::of(context).turn);
  Observer nobody;
  Run run(context, command, observer != nullptr ? *observer : nobody, plan);
  const auto guarded = [&] {
    try {
      work(run);
    } catch (const OutputError& error) {
      throw OutputError(run.folder_ ? run.folder_->unstaged(error.what()) : error.what());
    }
  };
  const int threads = run.context_.settings.threads;
  threads > 0 ? with_threads(std::min(threads, core_count()), guarded) : guarded();
  run.result_.summary = public_summary(run.record());
  Internals::fill(run.result_, run.contents_);
  return std::move(run.result_);
}

Run::Run(Context& context, const char* command, Observer& observer, DryRun* plan)
    : context_(Internals::of(context)), observer_(observer), plan_(plan) {
  record().command = command;
}

void Run::wait_for_folder() {
  if (!std::exchange(waited_, true))
    observer_.warning(folder_->path().string() +
                      ": waiting for another run that is writing into this folder");
  check_interrupt();
}

ResultsFolder& Run::use_folder(const fs::path& path, ResultsFolder::Role role, Dialect dialect) {
  folder_.emplace(path, role, dialect);
  // The inputs may lie in the folder, so they are read only once no other run can change it.
  if (plan_ == nullptr) folder_->lock([this] { wait_for_folder(); });
  return *folder_;
}

void Run::protect(const FilesRead& inputs) {
  if (folder_) folder_->protect(inputs);
  std::error_code ignored;
  for (const FileRead& input : inputs) contents_->inputs.push_back({fs::absolute(input.file, ignored)});
}

void Run::warn(const Warnings& warnings) {
  for (const std::string& given : warnings) {
    const std::string text = folder_ ? folder_->unstaged(given) : given;
    if (std::ranges::find(record().warnings, text) != record().warnings.end()) continue;
    record().warnings.push_back(text);
    observer_.warning(text);
  }
}

void Run::plan_output(const ImageOutput& output) {
  warn(output.warnings);
  folder_->check_image(output.resampling.name, output.compress);
}

bool Run::start(const std::vector<Operation>& operations, const std::optional<DeviceRequest>& from_keys,
                EngineObserver* levels) {
  const ContextSettings& settings = context_.settings;
  EngineOptions options = engine_options_of(settings);
  if (from_keys && settings.device == Device::automatic && settings.heeds_device_keys)
    options.device = *from_keys;
  if (plan_ != nullptr) {
    *plan_ = plan_operations(operations, options);
    plan_->warnings = record().warnings;
    return false;
  }
  check_host_memory(operations, host_memory());
  operations_ = std::max<std::size_t>(1, operations.size());
  if (levels != nullptr) levels_ = levels;
  EngineObserver& self = *this;
  if (context_.engine) {
    context_.engine->restart(options.device, operations, self, timers());
  } else {
    context_.engine.emplace(options, operations, self, timers());
  }
  started_ = true;
  start_writing();
  return true;
}

void Run::start_writing() {
  if (folder_) folder_->open([this] { wait_for_folder(); });
}

void Run::progress(std::string_view operation, double fraction) {
  const double done = (static_cast<double>(operations_done_) + fraction) / static_cast<double>(operations_);
  reached_ = std::clamp(done, reached_, 1.0);
  operation_ = operation;
  check_interrupt();
}

void Run::level_ended(LevelId level, const Link& reached, const LevelSummary& summary) {
  advance();
  levels_->level_ended(level, reached, summary);
}

void Run::series_level_ended(LevelId level, const Stack& reached, const LevelSummary& summary) {
  advance();
  levels_->series_level_ended(level, reached, summary);
}

void Run::read(const std::function<Warnings()>& load) {
  const Timers::Scope timer(timers(), "reading");
  progress("reading", 0);
  warn(load());
}

void Run::write_image(const ImageOutput& output, const ChainSource& chains, const WarpSource* source,
                      bool last_use) {
  warn(output.warnings);
  const std::string& name = output.resampling.name;
  const std::unique_ptr<io::ImageWriter> writer =
      io::open_image(folder_->stage_image(name, output.compress), output.header, output.compress);
  warn(output.resampling.make(engine(), chains, source, *writer, last_use));
  const Timers::Scope timer(timers(), "writing");
  writer->commit();
  advance();
}

void Run::write_texts(const std::vector<io::TextFile>& files) {
  for (const io::TextFile& each : files) folder_->write_text(each.file.string(), each.text);
}

void Run::finish(const std::optional<std::string>& failure) {
  if (started_) {
    if (!failure) engine().end_run();
    record().summary = engine().summary();
  }
  if (failure) record().summary.judgement = {Verdict::failed, {*failure}};
  // The observer has had these from the engine.
  for (const std::string& text : record().summary.warnings) {
    if (std::ranges::find(record().warnings, text) == record().warnings.end())
      record().warnings.push_back(text);
  }
  record().seconds += clock_.seconds();
  if (!folder_) return;
  check_interrupt();
  for (const std::string& text : contents_->commit(*folder_)) observer_.warning(text);
}

}  // namespace voxwarp::library
