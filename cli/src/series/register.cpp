#include <fmt/format.h>

#include "dropin/elastix_log.h"
#include "file_names.h"
#include "io/text_file.h"
#include "register/iteration_table.h"
#include "series/job.h"
#include "series/series.h"

namespace voxwarp::cli {
namespace {

/// docs/series.md describes the columns. More may be added at the end.
std::string motion_table(const std::vector<FrameMotion>& motions, const TimeAxis& time) {
  std::string text =
      "frame,time,shift_x,shift_y,shift_z,degrees_x,degrees_y,degrees_z,mean_displacement,largest_"
      "displacement,"
      "displacement_from_previous,correlation_before,correlation_after\n";
  for (std::int64_t frame = 0; frame < time.count; ++frame) {
    const FrameMotion& m = motions[frame];
    text += fmt::format("{},{:.10g}", frame, time.at(frame));
    for (const double value :
         {m.shift_mm[0], m.shift_mm[1], m.shift_mm[2], m.degrees[0], m.degrees[1], m.degrees[2], m.mean_mm,
          m.largest_mm, m.from_previous_mm, m.correlation_before, m.correlation_after}) {
      text += fmt::format(",{:.5g}", value + 0.0);
    }
    text += '\n';
  }
  return text;
}

/// Everything is read and checked before any voxel is, and no transform or image is written until every stage
/// has succeeded.
class SeriesRegistration : EngineObserver {
 public:
  SeriesRegistration(const RegisterArguments& arguments, Console& console, ElastixLog* log)
      : run_("register", arguments.compute, console), job_(arguments, run_), console_(console), log_(log) {}

  StackChain run() {
    if (!run_.start(outline(), params::device_asked_for(job_.plan.files), this)) return {};
    SeriesInput series = job_.load(run_);
    StackChain chain = align(series);
    const std::size_t stages = chain.size() - job_.initial.stacks.size();
    write_transforms(chain, stages);
    const std::vector<FrameMotion> motions =
        run_.engine().judge_series(series, chain, job_.plan.stages.back());
    if (job_.arguments.compute.writes_summary)
      run_.write_text(folder() / "motion.csv", motion_table(motions, series.time));
    series = {};
    for (const KeptStack& kept : kept_) {
      if (!wanted(kept.id).result) continue;
      StackChain so_far = up_to(kept.id.stage, chain);
      so_far.back() = kept.stack;
      result(kept.id.stage, fmt::format(".R{}", kept.id.level)).write(so_far, &job_.source, run_);
    }
    for (std::size_t stage = job_.is_preset() ? stages - 1 : 0; stage < stages; ++stage) {
      if (job_.plan.files[stage].write_result) result(stage).write(up_to(stage, chain), &job_.source, run_);
    }
    run_.finish();
    run_.heed_verdict(job_.arguments.strict);
    return chain;
  }

 private:
  struct KeptStack {
    LevelId id;
    Stack stack;
  };

  const fs::path& folder() const { return job_.arguments.compute.out; }
  const params::LevelOutputs& wanted(LevelId id) const {
    return job_.plan.files[id.stage].outputs.levels[id.level];
  }
  StackChain up_to(std::size_t stage, const StackChain& chain) const {
    return {chain.begin(),
            chain.begin() + static_cast<std::ptrdiff_t>(job_.initial.stacks.size() + stage + 1)};
  }

  fs::path transform_file(std::size_t stage, const std::string& tag = "") const {
    return folder() / fmt::format("TransformParameters.{}{}.{}", stage, tag,
                                  job_.plan.files[stage].outputs.transform_ending);
  }

  io::TextFile transform_text(std::size_t stage, const Stack& stack, const std::string& tag = "") const {
    const fs::path file = transform_file(stage, tag);
    return {file, params::format_stack_file(file, stack,
                                            stage > 0 ? transform_file(stage - 1) : job_.arguments.initial,
                                            job_.fixed, job_.plan.files[stage].result)};
  }

  SeriesOutput result(std::size_t stage, const std::string& tag = "") const {
    const params::ParameterFile& file = job_.plan.files[stage];
    const std::string name =
        job_.is_preset() ? file.result.name : fmt::format("{}.{}{}", file.result.name, stage, tag);
    return {folder() / name, job_.fixed, ResampleOutput::image, file.result, file.keys, &job_.source};
  }

  StackChain align(const SeriesInput& series) {
    try {
      return run_.engine().align_series(series, job_.initial.stacks, job_.plan.stages);
    } catch (const RegistrationError& error) {
      // An earlier run's transforms keep their own summary.
      if (std::error_code absent; !fs::exists(transform_file(0), absent)) run_.record_failure(error.what());
      throw;
    }
  }

  std::vector<Operation> outline() {
    std::vector<Operation> operations;
    try {
      operations = outline_series(job_.grids, job_.initial.stacks, job_.plan.stages);
    } catch (const SettingError& error) {
      params::throw_located(error, job_.plan.files);
    }
    // This throws for a path that a transform file cannot carry.
    transform_text(0, {{{LinearLink::identity(LinearKind::translation, job_.fixed.dimension())}}});
    for (std::size_t stage = 0; stage < job_.plan.stages.size(); ++stage) {
      const params::ParameterFile& file = job_.plan.files[stage];
      check_initial_survives(job_.initial.file.files, {transform_file(stage)});
      if (!file.write_result && std::none_of(file.outputs.levels.begin(), file.outputs.levels.end(),
                                             std::mem_fn(&params::LevelOutputs::result))) {
        continue;
      }
      const SeriesOutput output = result(stage);
      run_.check_output(output.whole.file);
      run_.warn(output.whole.warnings);
      if (!job_.is_preset() || stage == 0) operations.push_back(output.outline({}, &job_.source));
    }
    return operations;
  }

  void write_transforms(const StackChain& chain, std::size_t stages) {
    const Timers::Scope timer(run_.timers(), "writing");
    std::vector<io::TextFile> files;
    for (const KeptStack& kept : kept_) {
      if (wanted(kept.id).transform)
        files.push_back(transform_text(kept.id.stage, kept.stack, fmt::format(".R{}", kept.id.level)));
    }
    for (std::size_t stage = 0; stage < stages; ++stage) {
      // A later file may link to it.
      if (job_.plan.files[stage].write_transform || stage + 1 < stages)
        files.push_back(transform_text(stage, chain[job_.initial.stacks.size() + stage]));
    }
    io::write_texts(files);
    for (const io::TextFile& each : files) run_.wrote(each.file);
    const fs::path next = folder() / fmt::format("TransformParameters.{}.txt", stages);
    if (std::error_code absent; fs::exists(next, absent))
      run_.warn(
          {next.string() + " is left from an earlier run, and now links to this run's stages; delete it"});
  }

  void progress(std::string_view operation, double fraction) override {
    console_.progress(operation, fraction);
  }
  void warning(const std::string& text) override { console_.warning(text); }

  Detail level_started(LevelId id) override {
    table_.emplace(job_.plan.stages[id.stage].frame.levels[id.level]);
    if (job_.plan.files[id.stage].outputs.iteration_info.value_or(log_ != nullptr))
      table_file_.emplace(folder() / fmt::format("IterationInfo.{}.R{}.txt", id.stage, id.level))
          .append(table_->heading());
    if (log_ != nullptr && id.level == 0) log_->start_stage(id.stage, job_.arguments.parameters[id.stage]);
    if (log_ != nullptr) log_->start_level(id.level, table_->heading());
    return table_file_ || log_ != nullptr ? Detail::rows : Detail::none;
  }

  void iterated(LevelId /*id*/, std::span<const IterationRow> rows, const Link* /*reached*/) override {
    const std::string text = table_->format(rows);
    if (table_file_) table_file_->append(text);
    if (log_ != nullptr) log_->add_rows(text);
  }

  void series_level_ended(LevelId id, const Stack& reached, const LevelSummary& summary) override {
    if (table_file_) run_.wrote(table_file_->path());
    table_file_.reset();
    if (wanted(id).transform || wanted(id).result) kept_.push_back({id, reached});
    if (log_ == nullptr) return;
    log_->end_level(summary.stop_reason);
    if (id.level + 1 == std::ssize(job_.plan.stages[id.stage].levels))
      log_->end_stage(transform_text(id.stage, reached).text, summary.metric);
  }

  Run run_;
  SeriesJob job_;
  Console& console_;
  ElastixLog* log_;
  std::optional<IterationTable> table_;
  std::optional<GrowingFile> table_file_;
  std::vector<KeptStack> kept_;
};

}  // namespace

StackChain register_series(const RegisterArguments& arguments, Console& console, ElastixLog* log) {
  return SeriesRegistration(arguments, console, log).run();
}

}  // namespace voxwarp::cli
