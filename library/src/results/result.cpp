#include "results/result.h"

#include "io/text_file.h"
#include "report/page.h"
#include "results/transform_export.h"

namespace voxwarp {

namespace library {

RunSummary public_summary(const Record& record) {
  const Summary& done = record.summary;
  RunSummary summary{.device = done.device ? done.device->name : "cpu",
                     .warnings = record.warnings,
                     .seconds = record.seconds,
                     .smoothness = done.smoothness,
                     .notes = done.notes,
                     .landmarks = record.landmarks,
                     .labels = record.labels,
                     .label_jacobians = record.label_jacobians,
                     .subjects = record.subjects,
                     .motion = record.motion,
                     .files = record.files};
  if (record.cohort) {
    summary.device = record.cohort->devices;
    summary.files.insert(summary.files.begin(), record.cohort->template_name);
  }
  for (const Setback& fallback : done.fallbacks)
    summary.fallbacks.push_back(fallback.operation + ": " + fallback.reason);
  for (const StageSummary& stage : done.stages) {
    StageOutcome outcome{.metric = stage.levels.back().metric, .seconds = stage.seconds};
    for (const LevelSummary& level : stage.levels) outcome.iterations += level.iterations;
    summary.stages.push_back(outcome);
  }
  if (!done.residuals.empty()) summary.inverse_residual = done.residuals.back().largest_mm;
  if (!done.judgement) return summary;
  summary.verdict = done.judgement->verdict;
  summary.reasons = done.judgement->reasons;
  if (done.judgement->evidence) summary.evidence = evidence_numbers(*done.judgement->evidence);
  return summary;
}

}  // namespace library

using library::ResultsFolder;

Warnings Result::Contents::commit(ResultsFolder& folder) {
  const bool summarises = folder.dialect() == Dialect::voxwarp && !record.is_brief;
  if (summarises && !record.motion.empty())
    folder.write_text("motion.csv", library::motion_table(record.motion));
  const fs::path page = pictures ? folder.stage(library::kPageName) : fs::path();
  Warnings warnings;
  for (const std::string& warning : folder.settle()) {
    if (std::ranges::find(record.warnings, warning) != record.warnings.end()) continue;
    record.warnings.push_back(warning);
    warnings.push_back(warning);
  }
  record.folder = folder.path();
  record.files = folder.names();
  const std::string json = library::summary_json(record);
  if (pictures) io::write_text(page, library::page_text(json, *pictures));
  if (summarises) {
    record.files.push_back(folder.summary_name(record.command));
    folder.commit(std::pair(record.files.back(), json));
  } else {
    folder.commit();
  }
  return warnings;
}

Warnings Result::Contents::stage_transforms(ResultsFolder& folder) {
  Warnings warnings = transform_files->write(stacks, folder);
  if (record.provenance) record.provenance->transform = transform_files->last_name(stacks);
  if (inverse)
    append(warnings,
           library::stage_transform(*inverse, std::string(library::kInverseStem) + ".txt", true, folder));
  return warnings;
}

const Transform& Result::transform() const {
  if (transforms.size() != 1) throw InputError("only the registration of a pair has a single transform");
  return transforms.front();
}

std::string Result::json() const { return library::summary_json(contents_->record); }
std::vector<std::string> Result::lines() const { return library::summary_lines(contents_->record); }
std::vector<std::string> Result::profile() const { return library::profile_lines(contents_->record); }

std::string Result::report() const {
  if (!contents_->pictures) throw InputError("the job drew no report; ask for one when you run it");
  return library::page_text(json(), *contents_->pictures);
}

std::vector<std::string> Result::save(const std::filesystem::path& path) const {
  if (!contents_->transform_files) throw InputError("only the result of a registration can be saved");
  if (path.empty()) throw InputError("the name of the folder is empty");
  Contents copy = *contents_;
  ResultsFolder folder(path, ResultsFolder::Role::registration);
  folder.protect(copy.inputs);
  folder.open();
  return folder.naming_files([&] {
    Warnings warnings = copy.stage_transforms(folder);
    append(warnings, copy.commit(folder));
    return warnings;
  });
}

}  // namespace voxwarp
