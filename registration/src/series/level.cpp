#include "series/level.h"

#include <fmt/core.h>

#include "level/level_rule.h"
#include "level/linear_start.h"
#include "optimisers/descent_loop.h"
#include "optimisers/step_size.h"

namespace voxwarp {
namespace {

std::vector<double> inverse_scales_of_all_knots(const SeriesLevelJob& job) {
  std::vector<double> scales;
  for (std::size_t knot = 0; knot < job.spec.active.knots.size(); ++knot)
    scales.insert(scales.end(), job.inverse_scales.begin(), job.inverse_scales.end());
  return scales;
}

/// Runs a level on one executor after another, if need be.
class SeriesLevelRun : DescentLoop {
 public:
  SeriesLevelRun(const SeriesLevelJob& job, RunContext& context)
      : DescentLoop(job.id, job.name, job.shape.options().descent,
                    {resident_start(job.spec.active), job.spec.active.parameters(),
                     inverse_scales_of_all_knots(job), job.key},
                    Detail::rows, context),
        job_(job),
        start_(job.spec.active) {}

  void resume(const Executor& executor) {
    if (is_done() && !job_.measures_gain) return;
    const Held held{executor.backend, executor.backend.hold(job_.stacked),
                    executor.backend.iterate(checkpoint_)};
    if (!rule_) {
      const Timers::Scope timer(context_.log.timers(), "step size");
      rule_ = find_gain(held);
      held.iterate->write(checkpoint_);
    }
    const Timers::Scope timer(context_.log.timers(), "optimisation");
    optimise(held);
    if (job_.measures_gain) gain_ = measure_gain(held);
  }

  SeriesLevelResult finish(LevelSummary& summary) const {
    summarise(rule_ ? &*rule_ : nullptr, "the frames", summary);
    return {resident_result(start_, checkpoint_.parameters), gain_};
  }

 private:
  struct Held {
    Backend& backend;
    VolumePtr stacked;
    std::unique_ptr<Iterate> iterate;
  };

  const Mask* mask() const { return job_.spec.fixed_mask.get(); }
  Box region() const { return sampled_region(job_.spec.fixed, mask()); }

  std::unique_ptr<Metric> cost_on(const Held& held, const SamplerOptions& sampler) const {
    SeriesMetricSpec spec = job_.spec;
    spec.stacked = held.stacked;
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
    std::vector<KnotMix> time_points;
    for (std::int64_t frame = every_frame ? 0 : (time.count - 1) % step / 2; frame < time.count;
         frame += every_frame ? 1 : step)
      time_points.push_back(start_.mix(time.at(frame)));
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
        .time_points = std::move(time_points)};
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

  std::vector<double> terms_of(const StepRecord& record) const override { return {record.note.value}; }

  std::string explain_too_few_samples(float share) const override {
    return fmt::format("only {:.1f}% of the samples fall on {}{}; {}", 100 * share,
                       job_.spec.group.measure == GroupMeasure::components ? "every frame" : "any frame",
                       job_.spec.moving_masks.empty() ? "" : " and its mask",
                       checkpoint_.state.iteration > 0
                           ? "the steps may be too long (MaximumStepLength, SP_a)"
                           : "check the masks, and the transform that this level starts from");
  }

  void optimise(const Held& held) {
    const std::unique_ptr<Metric> cost = cost_on(held, job_.shape.sampler());
    if (options_.is_search()) {
      return search(*rule_,
                    {[&](std::span<const double> change, std::uint32_t draw) {
                       return evaluate(held, *cost, resident_after(change), draw);
                     },
                     [&](std::span<const double> change) { return resident_after(change); },
                     [&](const std::vector<float>& resident) { return from_resident(start_, resident); }});
    }
    const std::vector<double> scales = inverse_scales_of_all_knots(job_);
    const std::unique_ptr<Descent> descent = held.backend.descent(
        *rule_, scales.empty() ? std::vector<float>() : to_resident(start_, scales), *cost, *held.iterate);
    descend(*cost, *descent, *held.iterate, options_.iterations);
  }

  const SeriesLevelJob& job_;
  const Stack& start_;
  std::optional<portable::DescentRule> rule_;
  double gain_ = 0;
};

}  // namespace

SeriesLevelResult optimise_series_level(const SeriesLevelJob& job, RunContext& context,
                                        LevelSummary& summary) {
  SeriesLevelRun run(job, context);
  const Chain initial = chain_at(job.spec.initial, job.spec.time.origin);
  summary.placed = context.dispatcher.run(
      job.name,
      [&](int group_size) { return job.shape.footprint(initial, job.spec.fixed_mask.get(), group_size); },
      [&](const Executor& executor) { run.resume(executor); });
  return run.finish(summary);
}

}  // namespace voxwarp
