#include "level.h"

#include <fmt/core.h>

#include "core/error.h"
#include "core/mapping.h"
#include "descent_loop.h"
#include "direct_search.h"
#include "level_rule.h"
#include "search.h"

namespace voxwarp {
namespace {

/// Runs a level on one site after another, if need be. Its members are the checkpoint.
class LevelRun {
 public:
  LevelRun(const LevelJob& job, Dispatcher& dispatcher)
      : job_(job),
        options_(job.shape.options.descent),
        dispatcher_(dispatcher),
        detail_(dispatcher.observer().level_started(job.id)),
        rigidities_(rigidity_specs(job)) {
    checkpoint_.parameters = resident_start(job.start);
    checkpoint_.state.time = options_.keeps_time() ? static_cast<float>(options_.initial_time) : 0;
    if (options_.is_direct()) {
      direct_.emplace(options_, job.start.parameters(), job.inverse_scales, job.key);
    } else if (options_.is_search()) {
      search_.emplace(options_, job.start.parameters(), job.inverse_scales);
    }
  }

  void resume(const Site& site) {
    if (is_done()) {
      site.cache.clear();  // This level's images may be waiting there, and no later plan has room for them.
      return;
    }
    report_progress();
    std::optional<Timers::Scope> timer(std::in_place, dispatcher_.timers(), "pyramids");
    const LevelCosts costs(job_, rigidities_, site, checkpoint_);
    if (!rule_) {
      timer.emplace(dispatcher_.timers(), "step size");
      rule_ = find_rule(job_, costs, dispatcher_.observer());
      costs.iterate().write(checkpoint_);
    }
    timer.emplace(dispatcher_.timers(), "optimisation");
    options_.is_search() ? search(costs) : descend(costs);
  }

  Link finish(LevelSummary& summary) const {
    const portable::DescentState& state = checkpoint_.state;
    summary.iterations = state.iteration;
    summary.stop_reason =
        stopped_early() ? stop_reason() : "the maximum number of iterations has been reached";
    summary.curve = curve_;
    if (late_ && !stopped_early()) {
      Chain chain = job_.initial;
      chain.push_back(*late_);
      summary.late = std::make_shared<const Chain>(std::move(chain));
    }
    if (rule_) {
      summary.metric = state.value;
      summary.gain_a =
          options_.is_search()
              ? 0
              : rule_->gain.a / (options_.kind == OptimizerKind::preconditioned ? options_.gain_offset : 1);
      if (state.least_share < rule_->gain.required_share) {
        dispatcher_.warn(
            fmt::format("{}: as few as {:.0f}% of the samples fell on the moving image; check the result",
                        job_.name, 100 * state.least_share));
      }
    }
    return reached();
  }

 private:
  std::string stop_reason() const {
    return search_ ? search_->stop_reason() : direct_ ? direct_->stop_reason() : "";
  }
  bool stopped_early() const { return !stop_reason().empty(); }
  bool is_done() const { return checkpoint_.state.iteration >= options_.iterations || stopped_early(); }
  Link reached() const { return resident_result(job_.start, checkpoint_.parameters); }

  /// Where the last quarter starts.
  int late_iteration() const { return options_.iterations - std::max(1, options_.iterations / 4); }
  void keep_if_late() {
    if (job_.is_last && checkpoint_.state.iteration == late_iteration()) late_ = reached();
  }

  void report_progress() const {
    dispatcher_.observer().progress(job_.name,
                                    static_cast<double>(checkpoint_.state.iteration) / options_.iterations);
  }

  /// `records` are those of the iterations that led to the checkpoint.
  void report_steps(const std::vector<StepRecord>& records, double seconds) {
    for (const StepRecord& record : records) curve_.push_back(record.note.value);
    report_progress();
    if (detail_ == Detail::none || records.empty()) return;
    const std::vector<TermOptions>& terms = job_.shape.options.terms;
    std::vector<IterationRow> rows;
    for (const StepRecord& record : records) {
      IterationRow row{.number = checkpoint_.state.iteration - static_cast<int>(records.size() - rows.size()),
                       .value = record.note.value,
                       .time = record.note.time,
                       .step = record.note.gain,
                       .gradient_norm = record.note.gradient_norm,
                       .seconds = seconds / static_cast<double>(records.size()),
                       .terms = std::vector<double>(terms.size())};
      for (std::size_t i = 0; i < record.terms.size(); ++i) {
        const TermGroup& group = job_.shape.groups[i];
        row.terms[group.term - terms.data()] =
            group.term->similarity ? record.terms[i].similarity : record.terms[i].penalty;
        if (group.bending != nullptr) row.terms[group.bending - terms.data()] = record.terms[i].penalty;
      }
      rows.push_back(std::move(row));
    }
    const std::optional<Link> link =
        detail_ == Detail::rows_and_links ? std::optional(reached()) : std::nullopt;
    dispatcher_.observer().iterated(job_.id, rows, link ? &*link : nullptr);
  }

  [[noreturn]] void fail_for_samples(float share) const {
    const char* where =
        job_.images[job_.shape.first_view()].moving_mask ? "moving image and its mask" : "moving image";
    const char* advice =
        checkpoint_.state.iteration > 0              ? "the steps may be too long (MaximumStepLength, SP_a)"
        : job_.initial.empty() && job_.id.level == 0 ? "if the images lie apart, start with a linear stage "
                                                       "that has (AutomaticTransformInitialization \"true\")"
                                                     : "check the transform that this level starts from";
    if (share > 0) {
      throw RegistrationError(fmt::format(
          "{}: only {:.1f}% of the samples fall on the {}, which is below RequiredRatioOfValidSamples; {}",
          job_.name, 100 * share, where, advice));
    }
    throw RegistrationError(fmt::format("{}: no sample falls on the {}; {}", job_.name, where, advice));
  }

  [[noreturn]] void fail_for_divergence() const {
    throw RegistrationError(
        fmt::format("{}: the optimisation diverged; lower SP_a or MaximumStepLength", job_.name));
  }

  void descend(const LevelCosts& costs) {
    const std::unique_ptr<Metric> cost = costs.make();
    const std::unique_ptr<Descent> descent = costs.backend().descent(
        rule_->gain,
        rule_->inverse_scales.empty() ? std::vector<float>() : to_resident(job_.start, rule_->inverse_scales),
        *cost, costs.iterate());
    for (const int end : {job_.is_last ? late_iteration() : 0, options_.iterations}) {
      keep_if_late();
      descend_in_batches(*cost, *descent, costs.iterate(), end, detail_, checkpoint_,
                         [&](const std::vector<StepRecord>& records, double seconds) {
                           if (checkpoint_.state.status == portable::kDiverged) fail_for_divergence();
                           if (checkpoint_.state.status == portable::kTooFewSamples)
                             fail_for_samples(checkpoint_.state.least_share);
                           report_steps(records, seconds);
                         });
    }
  }

  void search(const LevelCosts& costs) {
    const std::unique_ptr<Metric> cost = costs.make();
    const portable::DescentRule& rule = rule_->gain;
    const Objective objective = [&](std::span<const double> change, std::uint32_t draw, bool needed) {
      report_progress();
      Evaluation evaluation = costs.evaluate(*cost, change, draw);
      const portable::Outcome outcome = evaluation.outcome;
      if (portable::takes_step(&rule, {.attempt = rule.attempts}, outcome)) {
        return Trial{outcome.value, from_resident(job_.start, evaluation.gradient), outcome.valid_share,
                     std::move(evaluation.terms)};
      }
      if (needed)
        std::isfinite(outcome.value) ? fail_for_samples(outcome.valid_share) : fail_for_divergence();
      return Trial{};
    };
    keep_if_late();
    Stopwatch clock;
    const auto note = [&](const auto& searcher, const std::optional<StepRecord>& record) {
      portable::DescentState& state = checkpoint_.state;
      state.value = static_cast<float>(searcher.last_trial().value);
      state.least_share = std::min(state.least_share, searcher.last_trial().valid_share);
      if (!record) return;
      ++state.iteration;
      checkpoint_.parameters = costs.resident_after(searcher.change());
      keep_if_late();
      report_steps({*record}, std::exchange(clock, {}).seconds());
    };
    if (direct_) direct_->run(objective, [&](const StepRecord& record) { note(*direct_, record); });
    while (search_ && !is_done()) note(*search_, search_->step(objective));
  }

  const LevelJob& job_;
  const DescentOptions& options_;
  Dispatcher& dispatcher_;
  Detail detail_;
  std::map<const TermGroup*, RigiditySpec> rigidities_;
  std::optional<LevelRule> rule_;
  std::optional<Search> search_;
  std::optional<DirectSearch> direct_;
  Checkpoint checkpoint_;
  std::vector<float> curve_;
  std::optional<Link> late_;
};

}  // namespace

Link optimise_level(const LevelJob& job, Dispatcher& dispatcher, LevelSummary& summary) {
  std::vector<const Mask*> fixed_masks;
  fixed_masks.reserve(job.images.size());
  for (const ImagePair& images : job.images) fixed_masks.push_back(images.fixed_mask.get());
  if (casts_rays(job.shape)) check_ray_start(job, dispatcher);
  LevelRun run(job, dispatcher);
  summary.placed = dispatcher.run(
      job.name,
      [&](int group_size) {
        return job.shape.footprint(job.grids, fixed_masks, job.initial, job.start, group_size);
      },
      [&](const Site& site) { run.resume(site); });
  Link link = run.finish(summary);
  dispatcher.observer().level_ended(job.id, link, summary);
  return link;
}

}  // namespace voxwarp
