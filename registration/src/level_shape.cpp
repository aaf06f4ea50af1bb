#include "level_shape.h"

#include <fmt/core.h>

#include <set>

#include "core/footprint.h"
#include "core/metric_layout.h"

namespace voxwarp {
namespace {

SamplerOptions with_region_size(SamplerOptions sampler, const Grid& fixed) {
  sampler.random_region = sampler.random_region && sampler.kind == SamplerKind::random_coordinate;
  if (sampler.random_region && !sampler.region_size_mm) {
    const Vec3 extent = (to_vector(fixed.size) - Vec3::Ones()).cwiseProduct(fixed.spacing);
    sampler.region_size_mm = extent.cwiseMin(extent.maxCoeff() / 3);
  }
  return sampler;
}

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
          .bending = !group.bending_weight || !spline ? portable::kNoBending
                     : is_linear(initial)             ? portable::kFlatBending
                                                      : portable::kCurvedBending,
          .fixed_bins = histogram ? similarity->fixed_axis.bins : 0,
          .moving_bins = histogram ? similarity->moving_axis.bins : 0};
}

}  // namespace

LevelShape::LevelShape(const StageOptions& stage, int level, const Pyramid& fixed_pyramid,
                       const Pyramid& moving_pyramid, const Grid& fixed_original)
    : number(level), options(stage.levels[level]), fixed(fixed_pyramid), moving(moving_pyramid) {
  for (const TermOptions& term : options.terms) {
    const bool sets_scale = options.relative_weights && &term == &options.terms.front();
    if (!term.use && !sets_scale) continue;
    groups.push_back({&term, term.similarity ? std::nullopt : std::optional(term.weight),
                      with_region_size(term.sampler, fixed_original)});
  }
  if (options.relative_weights) return;
  // Bending joins a similarity that has the same samples, and then shares its walk over the lattice.
  for (auto bending = groups.begin(); bending != groups.end();) {
    const auto host = std::find_if(groups.begin(), groups.end(), [&](const TermGroup& group) {
      return !bending->term->similarity && group.term->similarity && !group.bending_weight &&
             group.term->sampler_number == bending->term->sampler_number && group.sampler == bending->sampler;
    });
    if (host != groups.end()) host->bending_weight = bending->bending_weight;
    bending = host != groups.end() ? groups.erase(bending) : bending + 1;
  }
}

bool LevelShape::estimates_step() const {
  return options.descent.adaptive_optimizer && options.descent.estimation != StepEstimation::none;
}

bool LevelShape::is_noisy() const {
  return std::any_of(groups.begin(), groups.end(), [&](const TermGroup& group) { return is_noisy(group); });
}

SamplerOptions LevelShape::exact_sampler(const TermGroup& group, const Box& region) const {
  return is_noisy(group)
             ? grid_of_about(options.descent.exact_gradient_samples, region, fixed_grid().dimension)
             : group.sampler;
}

std::vector<int> LevelShape::fixed_orders() const {
  std::set<int> orders;
  for (const TermGroup& group : groups) {
    orders.insert(coefficient_order(fixed_interpolation_of(group.sampler)));
    if (estimates_step() && is_noisy(group)) orders.insert(1);
  }
  return {orders.begin(), orders.end()};
}

std::vector<int> LevelShape::moving_orders() const {
  std::set<int> orders;
  for (const TermGroup& group : groups) orders.insert(coefficient_order(group.term->interpolation));
  return {orders.begin(), orders.end()};
}

Footprint LevelShape::footprint(const PairGrids& grids, const Mask* fixed_mask, const Chain& initial,
                                const Link& active, int group_size) const {
  Footprint footprint;
  Buffers scratch;
  allow_for_side(fixed, number, fixed_orders(), scratch, footprint);
  allow_for_side(moving, number, moving_orders(), scratch, footprint);
  footprint.untiled.add(scratch);

  // While the step size is estimated, the exact cost lives beside the sampled one.
  const bool exact = estimates_step() && is_noisy();
  const Box region = sampled_region(fixed_grid(), fixed_mask);
  Buffers& buffers = footprint.fixed;
  buffers = descent_buffers(resident_size(active), is_summed() ? (exact ? 2 : 1) : 0);
  buffers.add(kRangeGroups * kFloat4Bytes);
  for (const TermGroup& group : groups) {
    std::vector<SamplerOptions> samplers{group.sampler};
    samplers.front().random_region = false;
    if (exact) samplers.push_back(exact_sampler(group, region));
    for (const SamplerOptions& sampler : samplers) {
      buffers.add(metric_buffers(
          metric_shape(group, sample_count(sampler, region), initial, active, fixed_grid().dimension),
          group_size));
      buffers.add(chain_buffers(initial));
      buffers.add(std::ssize(Sampler(sampler, fixed_grid(), fixed_mask, 0).cells) * kFloat4Bytes);
      if (grids.fixed_mask) buffers.add(mask_bytes(*grids.fixed_mask));
      if (grids.moving_mask) buffers.add(mask_bytes(*grids.moving_mask));
    }
  }
  return footprint;
}

std::int64_t LevelShape::host_bytes(const Link& active) const {
  constexpr std::int64_t kBytesPerSample = 160;   // With bending energy.
  constexpr std::int64_t kSamplesHeld = 1 << 19;  // More than this pass through in windows.
  constexpr std::int64_t kBytesPerParameter =
      170;  // The covariance, the points for it, and some twelve vectors.
  Footprint footprint;
  Buffers unused;
  allow_for_side(fixed, number, fixed_orders(), unused, footprint);
  allow_for_side(moving, number, moving_orders(), unused, footprint);
  std::int64_t bytes = footprint.untiled.total + resident_size(active) * kBytesPerParameter;
  for (const Index3& image : footprint.images) bytes += product(image) * kFloatBytes;
  for (const TermGroup& group : groups) {
    const Box region = fixed_grid().box();
    const std::int64_t exact =
        estimates_step() && is_noisy() ? sample_count(exact_sampler(group, region), region) : 0;
    bytes += kBytesPerSample *
             (std::min(kSamplesHeld, sample_count(group.sampler, region)) + std::min(kSamplesHeld, exact));
  }
  return bytes;
}

std::string level_name(int stage, int level) { return fmt::format("stage {}, level {}", stage, level); }

}  // namespace voxwarp
