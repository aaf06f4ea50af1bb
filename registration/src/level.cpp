#include "level.h"

#include <fmt/core.h>

#include "core/error.h"
#include "core/metric_layout.h"
#include "linear_start.h"
#include "step_size.h"

namespace voxwarp {
namespace {

/// Probes draw their sets from here on, out of the iterations' way.
constexpr std::uint32_t kFirstProbeDraw = 0x80000000U;
/// A random region that misses the mask says nothing of the images, so it is worth many more tries.
constexpr int kRandomRegionAttempts = 100;

/// One image of a level on a back end, with coefficients for each spline order in use.
struct Side {
  Side(const Site& site, const VolumePtr& level, std::shared_ptr<const Mask> given,
       const std::vector<int>& orders)
      : mask(std::move(given)) {
    {
      // Without room to keep a level that only feeds the prefilter, a passing copy of it is measured.
      const bool stays = site.plan.placement == Placement::whole || orders.front() == 1;
      const VolumePtr measured = stays ? level : site.backend.hold(site.backend.fetch(level));
      range = site.backend.range(measured, mask.get());
      if (range.count == 0)
        range = site.backend.range(measured, nullptr);  // A small mask can miss every voxel.
    }
    for (const int order : orders) {
      by_order[order] =
          order == 1 ? level : site.backend.filter(level, spline_prefilter(level->grid(), order), site.plan);
    }
  }

  MetricImage for_reading(const Interpolation& interpolation) const {
    return {by_order.at(coefficient_order(interpolation)), mask, range};
  }

  std::shared_ptr<const Mask> mask;
  IntensityRange range;
  std::map<int, VolumePtr> by_order;
};

/// Runs a level on one site after another, if need be. Its members are the checkpoint.
class LevelRun {
 public:
  LevelRun(const LevelJob& job, Dispatcher& dispatcher)
      : job_(job), shape_(job.shape), options_(shape_.options.descent), dispatcher_(dispatcher) {
    checkpoint_.parameters = resident_start(job.start);
    checkpoint_.state.time = options_.adaptive_optimizer ? static_cast<float>(options_.initial_time) : 0;
  }

  void resume(const Site& site) {
    if (checkpoint_.state.iteration >= options_.iterations) {
      site.cache.clear();  // This level's images may be waiting there, and no later plan has room for them.
      return;
    }
    report(0);
    std::optional<Timers::Scope> timer(std::in_place, dispatcher_.timers(), "pyramids");
    const ImagePair& images = job_.images;
    const Side fixed(site, shape_.fixed.make(shape_.number, images.fixed, site), images.fixed_mask,
                     shape_.fixed_orders());
    const Side moving(site, shape_.moving.make(shape_.number, images.moving, site), images.moving_mask,
                      shape_.moving_orders());
    const Place place{site.backend, fixed, moving, site.backend.iterate(checkpoint_)};

    if (!rule_) {
      timer.emplace(dispatcher_.timers(), "step size");
      rule_ = find_rule(place);
      place.iterate->write(checkpoint_);
    }
    timer.emplace(dispatcher_.timers(), "optimisation");
    descend(place);
  }

  Link finish(LevelSummary& summary) const {
    const portable::DescentState& state = checkpoint_.state;
    summary.iterations = state.iteration;
    if (rule_) {
      summary.metric = state.value;
      summary.gain_a = rule_->a;
      if (state.least_share < rule_->required_share) {
        dispatcher_.warn(
            fmt::format("{}: as few as {:.0f}% of the samples fell on the moving image; check the result",
                        job_.name, 100 * state.least_share));
      }
    }
    return resident_result(job_.start, checkpoint_.parameters);
  }

 private:
  struct Place {
    Backend& backend;
    const Side& fixed;
    const Side& moving;
    std::unique_ptr<Iterate> iterate;
  };

  void report(int iteration) const {
    dispatcher_.observer().progress(job_.name, static_cast<double>(iteration) / options_.iterations);
  }

  template <class Pick>
  std::unique_ptr<Metric> make_cost(const Place& place, Pick sampler_of) const {
    const bool relative = shape_.options.relative_weights;
    std::vector<WeightedMetric> terms;
    for (const TermGroup& group : shape_.groups) {
      const TermOptions& term = *group.term;
      const SamplerOptions sampler = sampler_of(group);
      const MetricSpec spec{.fixed = place.fixed.for_reading(fixed_interpolation_of(sampler)),
                            .moving = place.moving.for_reading(term.interpolation),
                            .interpolation = term.interpolation,
                            .sampler = sampler,
                            .sample_key = portable::random4(job_.key, term.sampler_number, 0, 0).x,
                            .initial = job_.initial,
                            .active = job_.start,
                            .similarity = term.similarity,
                            .similarity_weight = relative ? 1 : term.weight,
                            .bending_weight = relative && group.bending_weight ? 1 : group.bending_weight};
      terms.push_back({place.backend.metric(spec, *place.iterate),
                       relative ? static_cast<float>(term.weight) : 1, term.use});
    }
    return shape_.is_summed() ? place.backend.sum(std::move(terms), relative)
                              : std::move(terms.front().metric);
  }

  [[noreturn]] void fail_for_samples(float share) const {
    const char* where = job_.images.moving_mask ? "moving image and its mask" : "moving image";
    const char* advice =
        checkpoint_.state.iteration > 0              ? "the steps may be too long (MaximumStepLength, SP_a)"
        : job_.initial.empty() && shape_.number == 0 ? "if the images lie apart, start with a linear stage "
                                                       "that has (AutomaticTransformInitialization \"true\")"
                                                     : "check the transform that this level starts from";
    if (share > 0) {
      throw RegistrationError(fmt::format(
          "{}: only {:.1f}% of the samples fall on the {}, which is below RequiredRatioOfValidSamples; {}",
          job_.name, 100 * share, where, advice));
    }
    throw RegistrationError(fmt::format("{}: no sample falls on the {}; {}", job_.name, where, advice));
  }

  std::vector<double> gradient_after(const Place& place, Metric& cost, const std::vector<double>& change,
                                     std::uint32_t draw) const {
    report(0);
    Checkpoint probe{.state = {.draw = draw}, .parameters = to_resident(job_.start, change)};
    for (std::size_t i = 0; i < probe.parameters.size(); ++i)
      probe.parameters[i] += checkpoint_.parameters[i];
    place.iterate->write(probe);
    cost.enqueue();
    return from_resident(job_.start, cost.read().gradient);
  }

  /// About `count` voxels of the fixed level, within its mask unless that leaves none.
  std::vector<ContinuousIndex> spread_voxels(std::int64_t count) const {
    const Grid& grid = shape_.fixed_grid();
    const Mask* mask = job_.images.fixed_mask.get();
    std::vector<ContinuousIndex> voxels =
        grid_points(grid_of_about(count, sampled_region(grid, mask), grid.dimension), grid, mask);
    if (!voxels.empty()) return voxels;
    const Affine to_level = index_to_index(mask->grid(), grid);
    voxels = grid_points({.kind = SamplerKind::full}, mask->grid(), mask);
    for (ContinuousIndex& voxel : voxels) voxel.voxels = to_level(voxel.voxels);
    return voxels;
  }

  portable::DescentRule find_rule(const Place& place) const {
    portable::DescentRule rule = stated_rule(options_);
    const auto any_sampler = [&](auto has) {
      return std::any_of(shape_.groups.begin(), shape_.groups.end(), has);
    };
    const bool random_regions =
        any_sampler([](const TermGroup& group) { return group.sampler.random_region; });
    if (!any_sampler([](const TermGroup& group) { return group.sampler.is_random(); })) rule.attempts = 0;
    if (random_regions) rule.attempts = std::max(rule.attempts, kRandomRegionAttempts);
    if (!shape_.estimates_step()) return rule;

    const auto everywhere = [](const TermGroup& group) {
      SamplerOptions sampler = group.sampler;
      sampler.random_region = false;
      return sampler;
    };
    const bool noisy = shape_.is_noisy();
    const std::unique_ptr<Metric> sampled =
        make_cost(place, [&](const TermGroup& group) { return noisy ? everywhere(group) : group.sampler; });
    const Grid& grid = shape_.fixed_grid();
    const Mask* mask = job_.images.fixed_mask.get();
    const std::unique_ptr<Metric> exact = !noisy ? nullptr : make_cost(place, [&](const TermGroup& group) {
      const SamplerOptions sampler = shape_.exact_sampler(group, sampled_region(grid, mask));
      return sampler.is_random() || has_grid_point(sampler, grid, mask) ? sampler : everywhere(group);
    });

    const Vec3 spacings = job_.images.fixed->grid.spacing + job_.images.moving->grid.spacing;
    const std::int64_t points = options_.jacobian_measurements.value_or(
        std::max<std::int64_t>(1000, std::ssize(job_.start.parameters())));
    StepProblem problem{
        .options = options_,
        .link = job_.start,
        .inverse_scales = job_.inverse_scales,
        .inputs = link_inputs(spread_voxels(points), grid, job_.initial, job_.start.combination),
        .max_step_mm =
            options_.max_step_mm.value_or(options_.max_step_ratio * (spacings[0] + spacings[1]) / 4),
        .key = job_.key,
        .sampled = [&](const std::vector<double>& change, std::uint32_t number) {
          return gradient_after(place, *sampled, change, noisy ? kFirstProbeDraw + number : 0);
        }};
    if (noisy)
      problem.exact = [&](const std::vector<double>& change) {
        return gradient_after(place, *exact, change, 0);
      };
    if (noisy && random_regions) rule.adaptive = 0;
    estimate_step_size(problem, rule);
    return rule;
  }

  /// Queues iterations in batches, and brings the state home after each.
  void descend(const Place& place) {
    constexpr double kBatchSeconds = 0.5;
    constexpr int kLargestBatch = 256;
    const std::unique_ptr<Metric> cost =
        make_cost(place, [](const TermGroup& group) { return group.sampler; });
    const std::unique_ptr<Descent> descent = place.backend.descent(
        *rule_,
        job_.inverse_scales.empty() ? std::vector<float>() : to_resident(job_.start, job_.inverse_scales),
        *cost, *place.iterate);
    for (int batch = 1; checkpoint_.state.iteration < options_.iterations;) {
      const int count = std::min(batch, options_.iterations - checkpoint_.state.iteration);
      const Stopwatch clock;
      for (int i = 0; i < count; ++i) {
        cost->enqueue();
        descent->enqueue();
      }
      checkpoint_ = place.iterate->read();
      batch = static_cast<int>(std::clamp<double>(kBatchSeconds * count / clock.seconds(), 1, kLargestBatch));
      check_state();
      report(checkpoint_.state.iteration);
    }
  }

  void check_state() const {
    const auto& parameters = checkpoint_.parameters;
    if (checkpoint_.state.status == portable::kDiverged ||
        !std::all_of(parameters.begin(), parameters.end(),
                     [](float value) { return std::isfinite(value); })) {
      throw RegistrationError(
          fmt::format("{}: the optimisation diverged; lower SP_a or MaximumStepLength", job_.name));
    }
    if (checkpoint_.state.status == portable::kTooFewSamples) fail_for_samples(checkpoint_.state.least_share);
  }

  const LevelJob& job_;
  const LevelShape& shape_;
  const DescentOptions& options_;
  Dispatcher& dispatcher_;
  std::optional<portable::DescentRule> rule_;
  Checkpoint checkpoint_;
};

}  // namespace

Link optimise_level(const LevelJob& job, Dispatcher& dispatcher, LevelSummary& summary) {
  LevelRun run(job, dispatcher);
  summary.placed = dispatcher.run(
      job.name,
      [&](int group_size) {
        return job.shape.footprint(job.images.grids(), job.images.fixed_mask.get(), job.initial, job.start,
                                   group_size);
      },
      [&](const Site& site) { run.resume(site); });
  return run.finish(summary);
}

}  // namespace voxwarp
