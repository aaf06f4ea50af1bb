#include "series/level.h"

#include <fmt/core.h>

#include "core/error.h"
#include "descent_loop.h"
#include "level_rule.h"
#include "linear_start.h"
#include "search.h"
#include "step_size.h"

namespace voxwarp {
namespace {

/// Runs a level on one site after another, if need be. Its members are the checkpoint.
class SeriesLevelRun {
 public:
  SeriesLevelRun(const SeriesLevelJob& job, Dispatcher& dispatcher)
      : job_(job),
        start_(job.spec.active),
        options_(job.shape.options().descent),
        dispatcher_(dispatcher),
        detail_(std::min(Detail::rows, dispatcher.observer().level_started(job.id))) {
    for (std::size_t knot = 0; knot < start_.knots.size(); ++knot)
      inverse_scales_.insert(inverse_scales_.end(), job.inverse_scales.begin(), job.inverse_scales.end());
    checkpoint_.parameters = resident_start(start_);
    checkpoint_.state.time = options_.keeps_time() ? static_cast<float>(options_.initial_time) : 0;
    if (options_.is_search()) search_.emplace(options_, start_.parameters(), inverse_scales_);
  }

  void resume(const Site& site) {
    if (is_done() && !job_.measures_gain) return;
    const Held held{site.backend, site.backend.hold(job_.pile), site.backend.iterate(checkpoint_)};
    if (!rule_) {
      const Timers::Scope timer(dispatcher_.timers(), "step size");
      rule_ = find_gain(held);
      held.iterate->write(checkpoint_);
    }
    const Timers::Scope timer(dispatcher_.timers(), "optimisation");
    search_ ? search(held) : descend(held);
    if (job_.measures_gain) gain_ = measure_gain(held);
  }

  SeriesLevelResult finish(LevelSummary& summary) const {
    const portable::DescentState& state = checkpoint_.state;
    summary.iterations = state.iteration;
    summary.curve = curve_;
    summary.stop_reason =
        stopped_early() ? search_->stop_reason() : "the maximum number of iterations has been reached";
    if (rule_) {
      summary.metric = state.value;
      summary.gain_a = search_ ? 0 : rule_->a;
      if (state.least_share < rule_->required_share) {
        dispatcher_.warn(
            fmt::format("{}: as few as {:.0f}% of the samples fell on the frames; check the result",
                        job_.name, 100 * state.least_share));
      }
    }
    return {resident_result(start_, checkpoint_.parameters), gain_};
  }

 private:
  struct Held {
    Backend& backend;
    VolumePtr pile;
    std::unique_ptr<Iterate> iterate;
  };

  bool stopped_early() const { return search_ && !search_->stop_reason().empty(); }
  bool is_done() const { return checkpoint_.state.iteration >= options_.iterations || stopped_early(); }
  const Mask* mask() const { return job_.spec.fixed_mask.get(); }
  Box region() const { return sampled_region(job_.spec.fixed, mask()); }

  std::unique_ptr<Metric> cost_on(const Held& held, const SamplerOptions& sampler) const {
    SeriesMetricSpec spec = job_.spec;
    spec.pile = held.pile;
    spec.sampler = sampler;
    return held.backend.series_metric(spec, *held.iterate);
  }

  SamplerOptions anywhere() const {
    SamplerOptions sampler = job_.shape.sampler();
    sampler.random_region = false;
    return sampler;
  }

  std::unique_ptr<Metric> dense_cost(const Held& held) const {
    const SamplerOptions dense = job_.shape.exact_sampler(region());
    return cost_on(held, has_grid_point(dense, job_.spec.fixed, mask()) ? dense : anywhere());
  }

  std::vector<float> resident_after(std::span<const double> change) const {
    std::vector<float> parameters = resident_start(start_);
    const std::vector<float> added = to_resident(start_, change);
    for (std::size_t i = 0; i < parameters.size(); ++i) parameters[i] += added[i];
    return parameters;
  }

  Evaluation evaluate(const Held& held, Metric& cost, std::vector<float> parameters,
                      std::uint32_t draw) const {
    report_progress();
    held.iterate->write({.state = {.draw = draw}, .parameters = std::move(parameters)});
    cost.enqueue();
    return cost.read();
  }

  portable::DescentRule find_gain(const Held& held) const {
    const SeriesLevelShape& shape = job_.shape;
    const SamplerOptions sampler = shape.sampler();
    portable::DescentRule rule = stated_rule(options_);
    if (!sampler.is_random()) rule.attempts = 0;
    if (sampler.random_region) rule.attempts = std::max(rule.attempts, kRandomRegionAttempts);
    if (!shape.estimates_step()) return rule;

    const bool noisy = shape.is_noisy();
    const std::unique_ptr<Metric> sampled = cost_on(held, noisy ? anywhere() : sampler);
    const std::unique_ptr<Metric> exact = noisy ? dense_cost(held) : nullptr;
    const auto gradient_of = [&](Metric& cost, const std::vector<double>& change, std::uint32_t draw) {
      return from_resident(start_, evaluate(held, cost, resident_after(change), draw).gradient);
    };

    // elastix measures the Jacobian on one grid over space and time, which may pass over most frames.
    const Link& knot = start_.knots.front();
    const TimeAxis& time = job_.spec.time;
    const std::int64_t parameters = std::ssize(start_.knots) * std::ssize(knot.parameters());
    const std::int64_t step = shape.grid_step(
        options_.jacobian_measurements.value_or(std::max<std::int64_t>(1000, parameters)), region());
    const bool every_frame =
        shape.stage.measures_every_frame || options_.estimation == StepEstimation::displacement_distribution;
    std::vector<KnotMix> moments;
    for (std::int64_t frame = every_frame ? 0 : (time.count - 1) % step / 2; frame < time.count;
         frame += every_frame ? 1 : step)
      moments.push_back(start_.mix(time.at(frame)));
    const std::int64_t places =
        sample_count({.kind = SamplerKind::grid, .grid_spacing = {step, step, step}}, region());
    const Vec3 spacings = shape.grids.frame.fixed.spacing + shape.grids.frame.moving.spacing;
    StepProblem problem{
        .options = options_,
        .link = knot,
        .inverse_scales = job_.inverse_scales,
        .inputs = link_inputs(spread_voxels(job_.spec.fixed, mask(), places), job_.spec.fixed,
                              chain_at(job_.spec.initial, time.at(time.count / 2)), knot.combination),
        .max_step_mm =
            options_.max_step_mm.value_or(options_.max_step_ratio * (spacings[0] + spacings[1]) / 4),
        .key = job_.key,
        .sampled =
            [&](const std::vector<double>& change, std::uint32_t number) {
              return gradient_of(*sampled, change, noisy ? kFirstProbeDraw + number : 0);
            },
        .knots = start_.knots.size(),
        .moments = std::move(moments)};
    if (noisy)
      problem.exact = [&](const std::vector<double>& change) { return gradient_of(*exact, change, 0); };
    if (noisy && sampler.random_region) rule.adaptive = 0;
    estimate_step_size(problem, rule);
    return rule;
  }

  /// Of a B-spline. In a clean series it can fit much of what interpolation leaves, without finding any
  /// motion. So a gain counts only if it is more than shaking the frames by a fraction of a voxel would cost.
  double measure_gain(const Held& held) const {
    constexpr double kShakeVoxels = 0.1;
    const std::unique_ptr<Metric> cost = dense_cost(held);
    const double perfect =
        job_.spec.group.measure == GroupMeasure::components ? static_cast<double>(job_.spec.time.count) : 0;
    const auto excess_at = [&](std::vector<float> parameters) {
      return evaluate(held, *cost, std::move(parameters), 0).outcome.value - perfect;
    };
    const Grid& grid = job_.spec.moving;
    const auto shake = static_cast<float>(kShakeVoxels * grid.spacing.head(grid.dimension).minCoeff());
    std::vector<float> shaken = checkpoint_.parameters;
    const std::size_t each = shaken.size() / start_.knots.size();
    for (std::size_t i = 0; i < shaken.size(); ++i) {
      if (static_cast<int>(i % 4) < grid.dimension) shaken[i] += i / each % 2 == 0 ? shake : -shake;
    }
    const double with = excess_at(checkpoint_.parameters);
    const double without = excess_at(std::vector<float>(shaken.size()));
    return without > 0 && without > excess_at(std::move(shaken)) ? 1 - with / without : 0;
  }

  void report_progress() const {
    dispatcher_.observer().progress(
        job_.name, static_cast<double>(checkpoint_.state.iteration) / std::max(options_.iterations, 1));
  }

  void report_steps(const std::vector<StepRecord>& records, double seconds) {
    for (const StepRecord& record : records) curve_.push_back(record.note.value);
    report_progress();
    if (detail_ == Detail::none || records.empty()) return;
    std::vector<IterationRow> rows;
    for (const StepRecord& record : records) {
      const portable::StepNote& note = record.note;
      rows.push_back({checkpoint_.state.iteration - static_cast<int>(records.size() - rows.size()),
                      note.value,
                      note.time,
                      note.gain,
                      note.gradient_norm,
                      seconds / static_cast<double>(records.size()),
                      {note.value}});
    }
    dispatcher_.observer().iterated(job_.id, rows, nullptr);
  }

  [[noreturn]] void fail(bool diverged, float share) const {
    if (diverged)
      throw RegistrationError(job_.name + ": the optimisation diverged; lower SP_a or MaximumStepLength");
    throw RegistrationError(fmt::format(
        "{}: only {:.1f}% of the samples fall on {}{}; {}", job_.name, 100 * share,
        job_.spec.group.measure == GroupMeasure::components ? "every frame" : "any frame",
        job_.spec.moving_masks.empty() ? "" : " and its mask",
        checkpoint_.state.iteration > 0 ? "the steps may be too long (MaximumStepLength, SP_a)"
                                        : "check the masks, and the transform that this level starts from"));
  }

  void descend(const Held& held) {
    const std::unique_ptr<Metric> cost = cost_on(held, job_.shape.sampler());
    const std::unique_ptr<Descent> descent = held.backend.descent(
        *rule_, inverse_scales_.empty() ? std::vector<float>() : to_resident(start_, inverse_scales_), *cost,
        *held.iterate);
    descend_in_batches(*cost, *descent, *held.iterate, options_.iterations, detail_, checkpoint_,
                       [&](const std::vector<StepRecord>& records, double seconds) {
                         const portable::DescentState& state = checkpoint_.state;
                         if (state.status != portable::kRunning)
                           fail(state.status == portable::kDiverged, state.least_share);
                         report_steps(records, seconds);
                       });
  }

  void search(const Held& held) {
    const std::unique_ptr<Metric> cost = cost_on(held, job_.shape.sampler());
    const Objective objective = [&](std::span<const double> change, std::uint32_t draw, bool needed) {
      const Evaluation found = evaluate(held, *cost, resident_after(change), draw);
      const portable::Outcome outcome = found.outcome;
      if (portable::takes_step(&*rule_, {.attempt = rule_->attempts}, outcome))
        return Trial{outcome.value, from_resident(start_, found.gradient), outcome.valid_share, found.terms};
      if (needed) fail(!std::isfinite(outcome.value), outcome.valid_share);
      return Trial{};
    };
    for (portable::DescentState& state = checkpoint_.state; !is_done();) {
      const Stopwatch clock;
      const std::optional<StepRecord> record = search_->step(objective);
      state.value = static_cast<float>(search_->last_trial().value);
      state.least_share = std::min(state.least_share, search_->last_trial().valid_share);
      if (!record) return;
      ++state.iteration;
      checkpoint_.parameters = resident_after(search_->change());
      report_steps({*record}, clock.seconds());
    }
  }

  const SeriesLevelJob& job_;
  const Stack& start_;
  const DescentOptions& options_;
  Dispatcher& dispatcher_;
  Detail detail_;
  std::vector<double> inverse_scales_;
  std::optional<portable::DescentRule> rule_;
  std::optional<Search> search_;
  Checkpoint checkpoint_;
  double gain_ = 0;
  std::vector<float> curve_;
};

}  // namespace

SeriesLevelResult optimise_series_level(const SeriesLevelJob& job, Dispatcher& dispatcher,
                                        LevelSummary& summary) {
  SeriesLevelRun run(job, dispatcher);
  const Chain initial = chain_at(job.spec.initial, job.spec.time.origin);
  summary.placed = dispatcher.run(
      job.name,
      [&](int group_size) { return job.shape.footprint(initial, job.spec.fixed_mask.get(), group_size); },
      [&](const Site& site) { run.resume(site); });
  return run.finish(summary);
}

}  // namespace voxwarp
