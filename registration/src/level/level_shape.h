// One level of a stage, as far as it follows from grids and options.
#pragma once

#include <set>

#include "level/views.h"

namespace voxwarp {

/// Terms that one metric of a back end computes together.
struct TermGroup {
  const TermOptions* term;
  const TermOptions* bending;  ///< The same, or one that has joined it, or null.
  SamplerOptions sampler;
  int view;
};

struct LevelShape {
  LevelShape(const StageOptions& stage, int level, const Views& stage_views,
             std::span<const PairGrids> pairs);

  const Grid& fixed_grid(int view) const { return views.all[view].fixed[number].filter.grid; }
  /// The view in whose fixed image the transform's Jacobian is measured.
  int first_view() const { return groups.front().view; }
  /// Whether the metrics are combined by Backend::sum, which then applies the weights.
  bool is_summed() const { return groups.size() > 1 || options.relative_weights; }
  bool estimates_step() const;
  /// Whether a group's gradient is noisy enough for the estimate to compare it with an exact one.
  bool is_noisy(const TermGroup& group) const {
    return group.sampler.is_random() && options.descent.new_samples;
  }
  bool is_noisy() const;
  SamplerOptions exact_sampler(const TermGroup& group, const Box& region) const;
  /// The samples of the gradient that a preconditioner is made from.
  SamplerOptions preconditioner_sampler(const TermGroup& group, const Link& active) const;
  /// The spline orders for which an image needs coefficients; 1 stands for the image as it is.
  std::vector<int> fixed_orders(int view) const;
  std::vector<int> moving_orders(int view) const;

  /// `fixed_masks` has one for each view, or is empty: the masks of `pairs` then count as full.
  Footprint footprint(std::span<const PairGrids> pairs, std::span<const Mask* const> fixed_masks,
                      const Chain& initial, const Link& active, int group_size) const;
  /// On the CPU, with the original images.
  std::int64_t host_bytes(const Link& active) const;

  int number;
  const LevelOptions& options;
  const Landmarks& landmarks;
  const Views& views;
  std::vector<TermGroup> groups;
  std::set<int> used_views;

 private:
  Footprint image_footprint(Buffers& scratch) const;
};

inline int coefficient_order(const Interpolation& interpolation) {
  return std::max(1, interpolation.spline_order());
}

/// With the default size for its random regions, if it has any.
SamplerOptions with_region_size(SamplerOptions sampler, const Grid& fixed);
/// An outline's B-splines have no parameters yet, and still count.
std::int64_t parameter_count(const Link& link);

std::string level_name(LevelId id);

}  // namespace voxwarp
