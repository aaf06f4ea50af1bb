#include "level/level.h"

#include <fmt/core.h>

#include "core/mapping.h"
#include "level/level_rule.h"
#include "optimisers/descent_loop.h"

namespace voxwarp {
namespace {

/// Runs a level on one executor after another, if need be.
class LevelRun : DescentLoop {
 public:
  LevelRun(const LevelJob& job, RunContext& context)
      : DescentLoop(job.id, job.name, job.shape.options.descent,
                    {resident_start(job.start),
                     job.start.parameters(),
                     {job.inverse_scales.begin(), job.inverse_scales.end()},
                     job.key},
                    Detail::rows_and_links, context),
        job_(job),
        rigidities_(rigidity_specs(job)) {}

  void resume(const Executor& executor) {
    if (is_done()) {
      executor.cache
          .clear();  // This level's images may be waiting there, and no later plan has room for them.
      return;
    }
    report_progress();
    std::optional<Timers::Scope> timer(std::in_place, context_.log.timers(), "pyramids");
    const LevelCosts costs(job_, rigidities_, executor, checkpoint_);
    if (!rule_) {
      timer.emplace(context_.log.timers(), "step size");
      rule_ = find_rule(job_, costs, context_.log.observer());
      costs.iterate().write(checkpoint_);
    }
    timer.emplace(context_.log.timers(), "optimisation");
    checkpoint_moved();
    optimise(costs);
  }

  Link finish(LevelSummary& summary) const {
    summarise(rule_ ? &rule_->gain : nullptr, "the moving image", summary);
    if (late_ && !stopped_early()) {
      Chain chain = job_.initial;
      chain.push_back(*late_);
      summary.late = std::make_shared<const Chain>(std::move(chain));
    }
    return reached();
  }

 private:
  Link reached() const { return resident_result(job_.start, checkpoint_.parameters); }
  std::optional<Link> link_to_show() const override { return reached(); }

  /// Where the last quarter starts.
  int late_iteration() const { return options_.iterations - std::max(1, options_.iterations / 4); }
  void checkpoint_moved() override {
    if (job_.is_last && checkpoint_.state.iteration == late_iteration()) late_ = reached();
  }

  std::vector<double> terms_of(const StepRecord& record) const override {
    const std::vector<TermOptions>& terms = job_.shape.options.terms;
    std::vector<double> values(terms.size());
    for (std::size_t i = 0; i < record.terms.size(); ++i) {
      const TermGroup& group = job_.shape.groups[i];
      values[group.term - terms.data()] =
          group.term->similarity ? record.terms[i].similarity : record.terms[i].penalty;
      if (group.bending != nullptr) values[group.bending - terms.data()] = record.terms[i].penalty;
    }
    return values;
  }

  std::string explain_too_few_samples(float share) const override {
    const char* where =
        job_.images[job_.shape.first_view()].moving_mask ? "moving image and its mask" : "moving image";
    const char* advice =
        checkpoint_.state.iteration > 0              ? "the steps may be too long (MaximumStepLength, SP_a)"
        : job_.initial.empty() && job_.id.level == 0 ? "if the images lie apart, start with a linear stage "
                                                       "that has (AutomaticTransformInitialization \"true\")"
                                                     : "check the transform that this level starts from";
    if (share > 0) {
      return fmt::format(
          "only {:.1f}% of the samples fall on the {}, which is below RequiredRatioOfValidSamples; {}",
          100 * share, where, advice);
    }
    return fmt::format("no sample falls on the {}; {}", where, advice);
  }

  void optimise(const LevelCosts& costs) {
    const std::unique_ptr<Metric> cost = costs.make();
    if (options_.is_search()) {
      return search(
          rule_->gain,
          {[&](std::span<const double> change, std::uint32_t draw) {
             return costs.evaluate(*cost, change, draw);
           },
           [&](std::span<const double> change) { return costs.resident_after(change); },
           [&](const std::vector<float>& resident) { return from_resident(job_.start, resident); }});
    }
    const std::unique_ptr<Descent> descent = costs.backend().descent(
        rule_->gain,
        rule_->inverse_scales.empty() ? std::vector<float>() : to_resident(job_.start, rule_->inverse_scales),
        *cost, costs.iterate());
    for (const int end : {job_.is_last ? late_iteration() : 0, options_.iterations})
      descend(*cost, *descent, costs.iterate(), end);
  }

  const LevelJob& job_;
  std::map<const TermGroup*, RigiditySpec> rigidities_;
  std::optional<LevelRule> rule_;
  std::optional<Link> late_;
};

}  // namespace

Link optimise_level(const LevelJob& job, RunContext& context, LevelSummary& summary) {
  std::vector<const Mask*> fixed_masks;
  fixed_masks.reserve(job.images.size());
  for (const ImagePair& images : job.images) fixed_masks.push_back(images.fixed_mask.get());
  if (casts_rays(job.shape)) check_ray_start(job, context);
  LevelRun run(job, context);
  summary.placed = context.dispatcher.run(
      job.name,
      [&](int group_size) {
        return job.shape.footprint(job.grids, fixed_masks, job.initial, job.start, group_size);
      },
      [&](const Executor& executor) { run.resume(executor); });
  Link link = run.finish(summary);
  context.log.observer().level_ended(job.id, link, summary);
  return link;
}

}  // namespace voxwarp
