#include "register/recorder.h"

#include <fmt/core.h>

#include "dropin/elastix_log.h"

namespace voxwarp::cli {

Recorder::Recorder(const RegistrationJob& job, TransformFiles& transforms, Run& run, Console& console,
                   ElastixLog* log)
    : job_(job), transforms_(transforms), run_(run), console_(console), log_(log) {}

Detail Recorder::level_started(LevelId id) {
  table_.emplace(job_.stages[id.stage].levels[id.level]);
  if (job_.files[id.stage].outputs.iteration_info.value_or(log_ != nullptr)) {
    const fs::path file = job_.folder() / fmt::format("IterationInfo.{}.R{}.txt", id.stage, id.level);
    table_file_.emplace(file).append(table_->heading());
  }
  if (log_ != nullptr) {
    if (id.level == 0) log_->start_stage(id.stage, job_.arguments.parameters[id.stage]);
    log_->start_level(id.level, table_->heading());
  }
  if (wanted(id).transform_each_iteration || wanted(id).result_each_iteration) {
    if (!spool_) spool_.emplace(job_.folder());
    return Detail::rows_and_links;
  }
  return table_file_ || log_ != nullptr ? Detail::rows : Detail::none;
}

void Recorder::iterated(LevelId /*id*/, std::span<const IterationRow> rows, const Link* reached) {
  const std::string text = table_->format(rows);
  if (table_file_) table_file_->append(text);
  if (log_ != nullptr) log_->add_rows(text);
  if (reached == nullptr) return;
  spool_->push(reached->parameters());
  spooled_.push_back(rows.back().number);
}

void Recorder::level_ended(LevelId id, const Link& reached, const LevelSummary& summary) {
  if (table_file_) run_.wrote(table_file_->path());
  table_file_.reset();
  if (wanted(id).transform || wanted(id).result || !spooled_.empty())
    kept_.push_back({id, reached, std::exchange(spooled_, {})});
  if (log_ == nullptr) return;
  log_->end_level(summary.stop_reason);
  if (id.level + 1 == std::ssize(job_.stages[id.stage].levels))
    log_->end_stage(transforms_.text(id.stage, reached), summary.metric);
}

void Recorder::replay(const std::function<void(const Snapshot&)>& take) {
  for (const KeptLevel& level : kept_) {
    const params::LevelOutputs& outputs = wanted(level.id);
    const auto stage = static_cast<std::size_t>(level.id.stage);
    Link link = level.last;
    for (const int iteration : level.iterations) {
      console_.stop_if_interrupted();
      spool_->pop(link.parameters());
      take({stage, fmt::format(".R{}.It{:07}", level.id.level, iteration), link,
            outputs.transform_each_iteration, outputs.result_each_iteration});
    }
    take({stage, fmt::format(".R{}", level.id.level), level.last, outputs.transform, outputs.result});
  }
}

}  // namespace voxwarp::cli
