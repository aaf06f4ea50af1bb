#include "level/level_rule.h"

#include "core/mapping.h"
#include "core/sampler.h"
#include "level/linear_start.h"
#include "optimisers/preconditioner.h"
#include "optimisers/step_size.h"

namespace voxwarp {
namespace {

SamplerOptions everywhere(const TermGroup& group) {
  SamplerOptions sampler = group.sampler;
  sampler.random_region = false;
  return sampler;
}

/// elastix suspends the random regions of RandomCoordinate for its probes, but not those of
/// MultiInputRandomCoordinate. Their noise then makes the gain far smaller, and published files rely on that.
bool suspends_region(const TermGroup& group) {
  return group.sampler.random_region && !group.term->within_all_inputs;
}

std::unique_ptr<Metric> exact_cost(const LevelJob& job, const LevelCosts& costs) {
  return costs.make([&](const TermGroup& group) {
    if (!job.shape.is_noisy(group)) return group.sampler;
    const Grid& grid = job.shape.fixed_grid(group.view);
    const Mask* mask = job.images[group.view].fixed_mask.get();
    const SamplerOptions sampler = job.shape.exact_sampler(group, sampled_region(grid, mask));
    return has_grid_point(sampler, grid, mask) ? sampler : everywhere(group);
  });
}

}  // namespace

std::vector<ContinuousIndex> spread_voxels(const Grid& grid, const Mask* mask, std::int64_t count) {
  std::vector<ContinuousIndex> voxels =
      grid_points(grid_of_about(count, sampled_region(grid, mask), grid.dimension), grid, mask);
  if (!voxels.empty()) return voxels;
  const Affine to_level = index_to_index(mask->grid(), grid);
  voxels = grid_points({.kind = SamplerKind::full}, mask->grid(), mask);
  for (ContinuousIndex& voxel : voxels) voxel.voxels = to_level(voxel.voxels);
  return voxels;
}

LevelRule find_rule(const LevelJob& job, const LevelCosts& costs, EngineObserver& observer) {
  const LevelShape& shape = job.shape;
  const DescentOptions& options = shape.options.descent;
  const bool preconditioned = options.kind == OptimizerKind::preconditioned;
  LevelRule rule{stated_rule(options)};
  if (!preconditioned) rule.inverse_scales.assign(job.inverse_scales.begin(), job.inverse_scales.end());
  const auto any_sampler = [&](auto has) {
    return std::any_of(shape.groups.begin(), shape.groups.end(), has);
  };
  const bool random_regions = any_sampler([](const TermGroup& group) { return group.sampler.random_region; });
  if (!any_sampler([](const TermGroup& group) { return group.sampler.is_random(); })) rule.gain.attempts = 0;
  if (random_regions) rule.gain.attempts = std::max(rule.gain.attempts, kRandomRegionAttempts);
  if (!shape.estimates_step()) return rule;

  const bool noisy = shape.is_noisy();
  const std::unique_ptr<Metric> sampled = costs.make([&](const TermGroup& group) {
    return noisy && suspends_region(group) ? everywhere(group) : group.sampler;
  });
  const std::unique_ptr<Metric> exact = noisy ? exact_cost(job, costs) : nullptr;
  const auto gradient_of = [&](Metric& cost, const std::vector<double>& change, std::uint32_t draw) {
    observer.progress(job.name, 0);
    return from_resident(job.start, costs.evaluate(cost, change, draw).gradient);
  };

  const ImagePair& images = job.images[shape.first_view()];
  const Grid& grid = shape.fixed_grid(shape.first_view());
  const Vec3 spacings = images.fixed->grid.spacing + images.moving->grid.spacing;
  const std::int64_t parameters = std::ssize(job.start.parameters());
  const std::int64_t points =
      options.jacobian_measurements.value_or(preconditioned ? std::max<std::int64_t>(5000, 2 * parameters)
                                                            : std::max<std::int64_t>(1000, parameters));
  StepProblem problem{
      .options = options,
      .link = job.start,
      .inverse_scales = preconditioned ? std::span<const double>() : job.inverse_scales,
      .inputs = link_inputs(spread_voxels(grid, images.fixed_mask.get(), points), grid, job.initial,
                            job.start.combination),
      .max_step_mm = options.max_step_mm.value_or(options.max_step_ratio * (spacings[0] + spacings[1]) / 4),
      .key = job.key,
      .sampled = [&](const std::vector<double>& change, std::uint32_t number) {
        return gradient_of(*sampled, change, noisy ? kFirstProbeDraw + number : 0);
      }};
  if (noisy)
    problem.exact = [&](const std::vector<double>& change) { return gradient_of(*exact, change, 0); };
  if (noisy && any_sampler(suspends_region)) {
    if (preconditioned && options.adaptive_steps) rule.gain.constant_gain = 1;
    rule.gain.adaptive = 0;
  }
  if (!preconditioned) {
    estimate_step_size(problem, rule.gain);
    return rule;
  }
  const std::unique_ptr<Metric> first =
      costs.make([&](const TermGroup& group) { return shape.preconditioner_sampler(group, job.start); });
  rule.inverse_scales =
      estimate_preconditioner(problem, gradient_of(*first, std::vector<double>(parameters), kFirstProbeDraw));
  rule.gain.a = static_cast<float>(options.gain_offset * measure_signal_share(problem, rule.inverse_scales));
  return rule;
}

}  // namespace voxwarp
