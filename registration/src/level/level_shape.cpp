#include "level/level_shape.h"

#include <fmt/core.h>

#include "core/footprint.h"
#include "core/metric_layout.h"
#include "xray/ray_level.h"

namespace voxwarp {
namespace {

/// Adds one side's images to a footprint: the level itself, or its coefficients, or both.
void allow_for_side(const Pyramid& pyramid, int level, const std::vector<int>& orders, Buffers& scratch,
                    Footprint& footprint) {
  const Grid& grid = pyramid[level].filter.grid;
  pyramid.allow_for(level, footprint.untiled, scratch, footprint);
  if (orders.front() != 1) footprint.untiled.add(grid.count() * kFloatBytes);
  for (const int order : orders) {
    footprint.images.push_back(grid.size);
    if (order > 1) allow_for_filter(grid, spline_prefilter(grid, order), scratch, footprint);
  }
}

MetricShape metric_shape(const TermGroup& group, std::int64_t samples, const Chain& initial,
                         const Link& active, int dimension) {
  const bool spline = std::holds_alternative<SplineLink>(active.shape);
  const auto& similarity = group.term->similarity;
  const bool histogram = similarity && similarity->has_histogram();
  return {.dimension = dimension,
          .samples = samples,
          .parameters = resident_size(active),
          .spline = spline,
          .bending = group.bending == nullptr || !spline ? portable::kNoBending
                     : is_linear(initial)                ? portable::kFlatBending
                                                         : portable::kCurvedBending,
          .fixed_bins = histogram ? similarity->fixed_axis.bins : 0,
          .moving_bins = histogram ? similarity->moving_axis.bins : 0};
}

}  // namespace

SamplerOptions with_region_size(SamplerOptions sampler, const Grid& fixed) {
  sampler.random_region = sampler.random_region && sampler.kind == SamplerKind::random_coordinate;
  if (sampler.random_region && !sampler.region_size_mm) {
    const Vec3 extent = (to_vector(fixed.size) - Vec3::Ones()).cwiseProduct(fixed.spacing);
    sampler.region_size_mm = extent.cwiseMin(extent.maxCoeff() / 3);
  }
  return sampler;
}

LevelShape::LevelShape(const StageOptions& stage, int level, const Views& stage_views,
                       std::span<const PairGrids> pairs)
    : number(level), options(stage.levels[level]), landmarks(stage.landmarks), views(stage_views) {
  for (std::size_t index = 0; index < options.terms.size(); ++index) {
    const TermOptions& term = options.terms[index];
    const bool sets_scale = options.relative_weights && index == 0;
    const bool weightless = term.rigidity && term.weight == 0 && !options.relative_weights && !groups.empty();
    if ((!term.use && !sets_scale) || weightless) continue;
    const int view = views.of_term[index];
    SamplerOptions sampler = with_region_size(term.sampler, pairs[views.all[view].pair].fixed);
    if (term.rigidity || (term.similarity && term.similarity->kind == SimilarityKind::landmark_distance)) {
      sampler = {.kind = SamplerKind::landmarks, .count = term.rigidity ? 0 : std::ssize(landmarks.fixed)};
    }
    groups.push_back({&term, term.is_bending() ? &term : nullptr, sampler, view});
    used_views.insert(view);
  }
  if (options.relative_weights) return;
  // Bending joins a similarity that has the same samples, and then shares its walk over the lattice.
  for (auto bending = groups.begin(); bending != groups.end();) {
    const auto host = std::find_if(groups.begin(), groups.end(), [&](const TermGroup& group) {
      return bending->term->is_bending() && group.term->reads_images() && group.bending == nullptr &&
             group.view == bending->view && group.term->sampler_number == bending->term->sampler_number &&
             group.sampler == bending->sampler;
    });
    if (host != groups.end()) host->bending = bending->term;
    bending = host != groups.end() ? groups.erase(bending) : bending + 1;
  }
}

bool LevelShape::estimates_step() const {
  return options.descent.keeps_time() && options.descent.estimation != StepEstimation::none;
}

bool LevelShape::is_noisy() const {
  return std::any_of(groups.begin(), groups.end(), [&](const TermGroup& group) { return is_noisy(group); });
}

SamplerOptions LevelShape::exact_sampler(const TermGroup& group, const Box& region) const {
  return is_noisy(group)
             ? grid_of_about(options.descent.exact_gradient_samples, region, fixed_grid(group.view).dimension)
             : group.sampler;
}

SamplerOptions LevelShape::preconditioner_sampler(const TermGroup& group, const Link& active) const {
  if (group.sampler.kind == SamplerKind::landmarks) return group.sampler;
  return {.kind = SamplerKind::random,
          .count = options.descent.preconditioner.samples.value_or(
              std::max<std::int64_t>(1000, parameter_count(active)))};
}

std::vector<int> LevelShape::fixed_orders(int view) const {
  std::set<int> orders;
  for (const TermGroup& group : groups) {
    if (group.view != view) continue;
    orders.insert(coefficient_order(fixed_interpolation_of(group.sampler)));
    if (estimates_step() && (is_noisy(group) || options.descent.kind == OptimizerKind::preconditioned))
      orders.insert(1);
  }
  return {orders.begin(), orders.end()};
}

std::vector<int> LevelShape::moving_orders(int view) const {
  std::set<int> orders;
  for (const TermGroup& group : groups) {
    if (group.view == view) orders.insert(coefficient_order(group.term->interpolation));
  }
  return {orders.begin(), orders.end()};
}

Footprint LevelShape::image_footprint(Buffers& scratch) const {
  Footprint footprint;
  for (const int view : used_views) {
    allow_for_side(views.all[view].fixed, number, fixed_orders(view), scratch, footprint);
    allow_for_side(views.all[view].moving, number, moving_orders(view), scratch, footprint);
  }
  return footprint;
}

Footprint LevelShape::footprint(std::span<const PairGrids> pairs, std::span<const Mask* const> fixed_masks,
                                const Chain& initial, const Link& active, int group_size) const {
  if (casts_rays(*this)) return ray_footprint(*this, group_size);
  Buffers scratch;
  Footprint footprint = image_footprint(scratch);
  footprint.untiled.add(scratch);
  if (is_a<KernelLink>(active))
    footprint.needs_host = "optimising a SplineKernelTransform takes double precision";

  // While the step size is estimated, other costs live beside the sampled one.
  const bool exact = estimates_step() && is_noisy();
  const bool preconditions = estimates_step() && options.descent.kind == OptimizerKind::preconditioned;
  const int costs = 1 + (exact ? 1 : 0) + (preconditions ? 1 : 0);
  Buffers& buffers = footprint.fixed;
  buffers = descent_buffers(resident_size(active), is_summed() ? costs : 0, std::ssize(groups));
  buffers.add(kRangeGroups * kFloat4Bytes);
  for (const TermGroup& group : groups) {
    const Grid& grid = fixed_grid(group.view);
    const PairGrids& grids = pairs[views.all[group.view].pair];
    const Mask* mask = fixed_masks.empty() ? nullptr : fixed_masks[group.view];
    const Box region = sampled_region(grid, mask);
    std::vector<SamplerOptions> samplers{group.sampler};
    samplers.front().random_region = false;
    if (exact) samplers.push_back(exact_sampler(group, region));
    if (preconditions) samplers.push_back(preconditioner_sampler(group, active));
    for (const SamplerOptions& sampler : samplers) {
      if (group.term->rigidity) {
        buffers.add(rigidity_buffers(active, group.term->rigidity->moving.get(), group_size));
        continue;
      }
      buffers.add(metric_buffers(
          metric_shape(group, sample_count(sampler, region), initial, active, grid.dimension), group_size));
      buffers.add(chain_buffers(initial));
      buffers.add(kFloat4Bytes * (sampler.kind == SamplerKind::landmarks
                                      ? 2 * sampler.count
                                      : std::ssize(Sampler(sampler, grid, mask, 0).cells)));
      if (mask != nullptr || grids.fixed_mask)
        buffers.add(mask_bytes(mask != nullptr ? mask->grid() : *grids.fixed_mask));
      if (group.term->is_kappa()) buffers.add(mask_bytes(views.all[group.view].moving[number].filter.grid));
      if (grids.moving_mask) buffers.add(mask_bytes(*grids.moving_mask));
    }
  }
  return footprint;
}

std::int64_t LevelShape::host_bytes(const Link& active) const {
  constexpr std::int64_t kBytesPerSample = 160;   // With bending energy.
  constexpr std::int64_t kSamplesHeld = 1 << 19;  // More than this pass through in windows.
  // The covariance, the points for it, and some twelve vectors.
  constexpr std::int64_t kBytesPerParameter = 170;
  const std::int64_t remembered = options.descent.kind == OptimizerKind::lbfgs
                                      ? std::min(options.descent.search.memory, options.descent.iterations)
                                      : 0;
  Buffers unused;
  const Footprint footprint = image_footprint(unused);
  std::int64_t bytes =
      footprint.untiled.total +
      resident_size(active) * (kBytesPerParameter + 2 * remembered * std::int64_t{sizeof(double)});
  for (const Index3& image : footprint.images) bytes += product(image) * kFloatBytes;
  for (const TermGroup& group : groups) {
    const Box region = fixed_grid(group.view).box();
    const std::int64_t exact =
        estimates_step() && is_noisy() ? sample_count(exact_sampler(group, region), region) : 0;
    bytes += kBytesPerSample *
             (std::min(kSamplesHeld, sample_count(group.sampler, region)) + std::min(kSamplesHeld, exact));
    // With the image as it is, as it is dilated, and on its way there.
    if (group.term->rigidity)
      bytes += 3 * rigidity_buffers(active, group.term->rigidity->moving.get(), 1).total;
  }
  return bytes;
}

std::int64_t parameter_count(const Link& link) {
  const auto* spline = std::get_if<SplineLink>(&link.shape);
  return spline != nullptr ? spline->lattice.dimension * spline->lattice.count()
                           : std::ssize(link.parameters());
}

std::string level_name(LevelId id) { return fmt::format("stage {}, level {}", id.stage, id.level); }

}  // namespace voxwarp
