// A template, round by round. docs/templates.md gives the method.
#include <fmt/format.h>

#include <set>

#include "io/picture.h"
#include "report/page.h"
#include "template/average.h"
#include "template/subjects.h"

namespace voxwarp::library {
namespace {

/// Makes the progress of one part into that of the whole. Warnings wait for the summary, since each round
/// would repeat them.
class PartObserver : public Observer {
 public:
  explicit PartObserver(Observer* whole) : whole_(whole) {}

  Observer& begin(std::string name, double from, double share) {
    std::tie(name_, from_, share_) = std::tuple(std::move(name), from, share);
    return *this;
  }
  void progress(double fraction, const std::string& /*operation*/) override {
    if (whole_ != nullptr) whole_->progress(from_ + share_ * fraction, name_);
  }

 private:
  Observer* whole_;
  std::string name_;
  double from_ = 0, share_ = 1;
};

class TemplateRun {
 public:
  TemplateRun(Context& context, const TemplateJob& job, Observer* observer)
      : context_(context), job_(job), cohort_(job), observer_(observer), part_(observer) {
    if (job.folder.empty()) throw UsageError("a template needs a folder for its results");
  }

  Result run() {
    if (job_.subject) return run_subject(*job_.subject);
    context_.dry_run(usual_job(cohort_));  // Refuses a bad preset before the folder is made.
    cohort_.lock();
    std::optional<TemplateState> state = cohort_.saved_state();
    if (!state || !can_go_on(*state)) {
      perform(part_.begin("reading", 0, 0), [&](Run& run) { state = begin_template(cohort_, run); });
      cohort_.save(*state);
    }
    for (;;) {
      const std::vector<std::size_t> left = pending(*state);
      if (job_.delegates && !left.empty())
        return perform(part_, [&](Run& run) { run.result().pending = left; });
      for (std::size_t i = 0; i < left.size(); ++i) {
        Observer& observer =
            part_of(*state, cohort_.size() - left.size() + i, fmt::format("subject {}", left[i]));
        work_on_subject(context_, cohort_, *state, left[i], observer);
      }
      if (state->round == job_.rounds) break;
      perform(part_of(*state, cohort_.size(), "the mean"),
              [&](Run& run) { state = next_reference(cohort_, *state, run); });
      cohort_.save(*state);
      if (state->round < job_.rounds) cohort_.drop_maps(state->round - 1);
    }
    Result result = conclude(*state);
    cohort_.drop_maps(job_.rounds - 1);
    return result;
  }

  /// One like the costliest of its registrations.
  static Job usual_job(const Cohort& cohort) {
    const auto largest = std::ranges::max_element(cohort.headers, {}, &io::ImageHeader::voxel_count);
    const ImageInput& image = cohort.job.images[largest - cohort.headers.begin()];
    return {.fixed = {image}, .moving = {image}, .steps = {cohort.job.preset}};
  }

 private:
  Result perform(Observer& observer, const std::function<void(Run&)>& work) {
    return Run::perform(context_, "template", &observer, nullptr, work);
  }

  /// Each round has a part for each subject, and one for the mean.
  Observer& part_of(const TemplateState& state, std::size_t part, const std::string& name) {
    const auto parts = static_cast<double>(cohort_.size() + 1);
    const double share = 1 / (parts * (job_.rounds + 1));
    const std::string round = state.round < job_.rounds ? fmt::format("round {}", state.round) : "writing";
    return part_.begin(round + ", " + name, (state.round * parts + static_cast<double>(part)) * share, share);
  }

  Result run_subject(std::size_t subject) {
    const std::optional<TemplateState> state = cohort_.saved_state();
    if (!state) {
      throw InputError(job_.folder.string() +
                       ": holds no work on these images; every process must see the same folder and files");
    }
    if (is_pending(*state, subject))
      work_on_subject(context_, cohort_, *state, subject,
                      part_.begin(fmt::format("subject {}", subject), 0, 1));
    return perform(part_, [](Run&) {});
  }

  bool is_pending(const TemplateState& state, std::size_t subject) const {
    std::error_code absent;
    return !cohort_.saved_round(state.round, subject) ||
           (state.round == job_.rounds && !fs::exists(cohort_.folder_of(subject) / kSummaryName, absent));
  }

  std::vector<std::size_t> pending(const TemplateState& state) const {
    std::vector<std::size_t> left;
    for (std::size_t subject = 0; subject < cohort_.size(); ++subject) {
      if (is_pending(state, subject)) left.push_back(subject);
    }
    return left;
  }

  /// A finished template no longer has the maps from which a lost folder could be written again.
  bool can_go_on(const TemplateState& state) const {
    std::error_code absent;
    return fs::exists(cohort_.reference_file(state.round), absent) &&
           (state.round < job_.rounds || pending(state).empty() ||
            fs::exists(cohort_.reference_file(state.round - 1), absent));
  }

  Result conclude(const TemplateState& state) {
    std::vector<SubjectRound> subjects, registered;
    for (std::size_t subject = 0; subject < cohort_.size(); ++subject) {
      subjects.push_back(cohort_.saved_round(state.round, subject).value());
      registered.push_back(cohort_.saved_round(state.round - 1, subject).value());
    }
    const std::vector<bool> counts = counted_subjects(registered);
    std::set<std::string> devices;
    Warnings warnings;
    std::vector<Setback> fallbacks;
    for (SubjectRound& subject : subjects) {
      const std::string name = fmt::format("subject {}", subject.outcome.number);
      if (!counts[subject.outcome.number]) subject.outcome.reasons.emplace_back("it is left out of the mean");
      if (!subject.device.empty()) devices.insert(subject.device);
      for (const std::string& text : subject.warnings) warnings.push_back(name + ": " + text);
      for (const std::string& text : subject.fallbacks) fallbacks.push_back({name, text});
    }
    if (std::error_code absent; fs::exists(cohort_.folder_of(cohort_.size()), absent)) {
      warnings.push_back(
          fmt::format("{}: the folders from {} on are left from an earlier run, and no part of this one",
                      job_.folder.string(), cohort_.size()));
    }
    rank_subjects(subjects, state.grid->spacing.head(state.grid->dimension).minCoeff());

    Observer nobody;
    return perform(observer_ != nullptr ? *observer_ : nobody, [&](Run& run) {
      ResultsFolder& folder = run.use_folder(job_.folder, ResultsFolder::Role::addition);
      run.warn(warnings);
      run.start_writing();
      Record& record = run.record();
      record.cohort = {cohort_.template_name, job_.rounds, fmt::format("{}", fmt::join(devices, ", "))};
      record.summary.smoothness = state.smoothness;
      record.summary.fallbacks = fallbacks;
      record.seconds = clock_.seconds();
      std::vector<std::string> pictures;
      for (const SubjectRound& subject : subjects) {
        record.subjects.push_back(subject.outcome);
        pictures.push_back(subject.picture);
      }
      const std::shared_ptr<const Image> mean = io::read_image(cohort_.template_file()).image;
      folder.write_text(kPageName, template_page(record, draw_pictures(mean, mean, nullptr), pictures));
      run.finish();
    });
  }

  Context& context_;
  const TemplateJob& job_;
  Cohort cohort_;
  Observer* observer_;
  PartObserver part_;
  Stopwatch clock_;
};

}  // namespace
}  // namespace voxwarp::library

namespace voxwarp {

Result Context::run(const TemplateJob& job, Observer* observer) {
  return library::TemplateRun(*this, job, observer).run();
}

DryRun Context::dry_run(const TemplateJob& job) {
  DryRun plan = dry_run(library::TemplateRun::usual_job(library::Cohort(job)));
  plan.lines.push_back(
      fmt::format("That is one registration. Each of {} rounds runs one for each of {} images.", job.rounds,
                  job.images.size()));
  return plan;
}

}  // namespace voxwarp
