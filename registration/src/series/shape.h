// One level of a series, as far as it follows from grids and options.
#pragma once

#include "level/pyramid.h"
#include "registration/series.h"

namespace voxwarp {

struct SeriesLevelShape {
  SeriesLevelShape(const SeriesStage& of, int level, const SeriesGrids& series);

  const LevelOptions& options() const { return stage.frame.levels[number]; }
  const TermOptions& term() const { return options().terms.front(); }
  const GroupOptions& group() const { return stage.levels[number].group; }
  const Grid& fixed_grid() const { return fixed[number].filter.grid; }
  const Grid& moving_grid() const { return moving[number].filter.grid; }
  bool estimates_step() const;
  bool is_noisy() const { return term().sampler.is_random() && options().descent.new_samples; }
  SamplerOptions sampler() const;
  /// The spacing of a grid of about `count` points over `region` and all frames, as elastix lays it out.
  std::int64_t grid_step(std::int64_t count, const Box& region) const;
  SamplerOptions exact_sampler(const Box& region) const;

  /// The time points of a stack's knots, and one of them without its parameters.
  TimeAxis knot_times() const;
  Link knot_shape() const;

  /// `initial` is that of any one frame. Without `mask`, the fixed mask counts as full.
  Footprint footprint(const Chain& initial, const Mask* mask, int group_size) const;

  const SeriesStage& stage;
  int number;
  SeriesGrids grids;
  Pyramid fixed, moving;
};

}  // namespace voxwarp
