// One level of a stage, as far as it follows from grids and options.
#pragma once

#include "pyramid.h"

namespace voxwarp {

/// Terms that one metric of a back end computes together.
struct TermGroup {
  const TermOptions* term;  ///< The similarity if there is one, else the bending energy.
  std::optional<double> bending_weight;
  SamplerOptions sampler;
};

struct LevelShape {
  LevelShape(const StageOptions& stage, int level, const Pyramid& fixed_pyramid,
             const Pyramid& moving_pyramid, const Grid& fixed_original);

  const Grid& fixed_grid() const { return fixed[number].filter.grid; }
  const Grid& moving_grid() const { return moving[number].filter.grid; }
  /// Whether the metrics are combined by Backend::sum, which then applies the weights.
  bool is_summed() const { return groups.size() > 1 || options.relative_weights; }
  bool estimates_step() const;
  /// Whether a group's gradient is noisy enough for the estimate to compare it with an exact one.
  bool is_noisy(const TermGroup& group) const {
    return group.sampler.is_random() && options.descent.new_samples;
  }
  bool is_noisy() const;
  SamplerOptions exact_sampler(const TermGroup& group, const Box& region) const;
  /// The spline orders for which an image needs coefficients; 1 stands for the image as it is.
  std::vector<int> fixed_orders() const;
  std::vector<int> moving_orders() const;

  /// `fixed_mask` may be null although `grids` has one: the mask then counts as full.
  Footprint footprint(const PairGrids& grids, const Mask* fixed_mask, const Chain& initial,
                      const Link& active, int group_size) const;
  /// On the CPU, with the original images.
  std::int64_t host_bytes(const Link& active) const;

  int number;
  const LevelOptions& options;
  const Pyramid& fixed;
  const Pyramid& moving;
  std::vector<TermGroup> groups;
};

inline int coefficient_order(const Interpolation& interpolation) {
  return std::max(1, interpolation.spline_order());
}

std::string level_name(int stage, int level);

}  // namespace voxwarp
