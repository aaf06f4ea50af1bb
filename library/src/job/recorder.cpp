#include "job/recorder.h"

#include <fmt/core.h>

namespace voxwarp::library {
namespace {

std::string tag_of(int level, std::optional<int> iteration = {}) {
  return iteration ? fmt::format(".R{}.It{:07}", level, *iteration) : fmt::format(".R{}", level);
}

}  // namespace

params::LevelOutputs Recorder::wanted(std::size_t link, int level) const {
  return run_.folder() != nullptr ? steps_.files[link].outputs.levels[level] : params::LevelOutputs{};
}

Detail Recorder::level_started(LevelId id) {
  if (!is_stage()) return Detail::none;
  const std::size_t link = first_link_ + id.stage;
  table_.emplace(steps_.stage(link).levels[id.level]);
  ResultsFolder* folder = run_.folder();
  if (folder != nullptr &&
      steps_.files[link].outputs.iteration_info.value_or(folder->dialect() == Dialect::elastix)) {
    table_file_ = folder->start_table(fmt::format("IterationInfo.{}.R{}.txt", link, id.level));
    table_file_->append(table_->heading());
  }
  Observer& observer = run_.observer();
  if (observer.follows_levels())
    observer.level_started(steps_.origins[link].step, id.level, table_->heading());
  const params::LevelOutputs outputs = wanted(link, id.level);
  if (outputs.transform_each_iteration || outputs.result_each_iteration) return Detail::rows_and_links;
  return table_file_ || observer.follows_levels() ? Detail::rows : Detail::none;
}

void Recorder::iterated(LevelId id, std::span<const IterationRow> rows, const Link* reached) {
  const std::string text = table_->format(rows);
  if (table_file_) table_file_->append(text);
  if (run_.observer().follows_levels()) {
    std::vector<Iteration> iterations;
    for (const IterationRow& row : rows)
      iterations.push_back({row.number, row.value, row.step, row.gradient_norm});
    run_.observer().iterated(iterations, text);
  }
  if (reached == nullptr) return;
  const std::size_t link = first_link_ + id.stage;
  const params::LevelOutputs outputs = wanted(link, id.level);
  if (outputs.transform_each_iteration)
    transforms_.write_early(link, tag_of(id.level, rows.back().number), {{*reached}}, *run_.folder());
  if (!outputs.result_each_iteration) return;
  if (!spool_) spool_.emplace(run_.folder()->scratch_file(), run_.folder()->path());
  spool_->push(reached->parameters());
  spooled_.push_back(rows.back().number);
}

void Recorder::level_ended(LevelId id, const Link& reached, const LevelSummary& summary) {
  if (is_stage()) series_level_ended(id, {{reached}}, summary);
}

void Recorder::series_level_ended(LevelId id, const Stack& reached, const LevelSummary& summary) {
  if (!is_stage()) return;
  const std::size_t link = first_link_ + id.stage;
  table_file_.reset();
  const params::LevelOutputs outputs = wanted(link, id.level);
  if (outputs.transform) transforms_.write_early(link, tag_of(id.level), reached, *run_.folder());
  if (outputs.result || !spooled_.empty())
    kept_.push_back({link, id.level, reached, std::exchange(spooled_, {})});
  Observer& observer = run_.observer();
  if (!observer.follows_levels()) return;
  observer.level_ended(summary.stop_reason);
  if (id.level + 1 == std::ssize(steps_.stage(link).levels))
    observer.stage_ended(transforms_.final_text(link, reached), summary.metric);
}

void Recorder::replay(const SnapshotTaker& take) {
  for (const KeptLevel& kept : kept_) {
    Stack reached = kept.last;
    for (const int iteration : kept.iterations) {
      spool_->pop(reached.knots.front().parameters());
      take(kept.link, tag_of(kept.level, iteration), reached);
    }
    if (wanted(kept.link, kept.level).result) take(kept.link, tag_of(kept.level), kept.last);
  }
}

}  // namespace voxwarp::library
