// ANTs' four metrics, on a back end: each one's value, and the force on each of its samples.
#pragma once

#include "ants/level.h"

namespace voxwarp::ants {

/// How a sweep reads an array on `grid`.
portable::SweepSource source_on(const Grid& grid, const Affine& position_to_point);

/// What a level's footprint depends on.
struct LevelSizes {
  const AntsStage& stage;
  int number;
  LevelGrid grid;
  std::vector<PairGrids> pairs;  ///< One for each metric. The masks are those of the first.
  bool has_detour;               ///< An earlier transform is not linear.

  int iterations() const { return stage.levels[number].iterations; }
  /// Whether the level's layers are a list of samples, and not its grid.
  bool is_list() const;
  Index3 layer_size() const;
  /// The buffers of a Workspace and of all its comparisons.
  Buffers comparison_buffers() const;
};

/// What the metrics of a level share on one back end.
struct Workspace {
  Workspace(Backend& backend, const Level& level, const LevelSizes& sizes);

  const Level& level;
  const int dimension;
  const std::unique_ptr<Algebra> algebra;
  const std::unique_ptr<Sweeper> sweeper;
  portable::SweepSettings settings;
  LayersPtr positions;  ///< Of a list's samples.
  LayersPtr chosen;     ///< The samples among a grid's voxels, unless all are.
  LayersPtr fixed_mask, moving_mask, detour;
};

class Comparison {
 public:
  Comparison(Workspace& space, std::size_t number);

  // A linear stage's calls take its map of fixed points, and two layers of three channels to work in.

  /// Infinite if no sample counts.
  double value(const Affine& map, Layers& first, Layers& second);
  struct Slope {
    double value;
    /// How fast the value falls with each entry of a change of the map, as a map of physical points.
    Affine descent;
  };
  Slope slope(const Affine& map, Layers& first, Layers& second);

  struct Updates {
    double value;
    std::array<double, 2> norms;
  };
  /// For SyN: compares the images as two fields deform them. `first` gets the update of the field from the
  /// fixed image to the middle, and `second` that of the field from the moving image.
  Updates updates(const Layers& to_fixed, const Layers& to_moving, Layers& first, Layers& second);
  /// The fixed (0) or moving (1) values that were compared last.
  const Layers& values(int side) const { return side == 0 ? *fixed_values_ : *moving_values_; }

 private:
  /// Sets the sweeps to read one side, whose points pass through `map` first.
  void aim(bool is_moving, const Affine& map, const Layers* shifts);
  /// Resamples that side, and returns the range of the values that count.
  std::array<double, 2> resample(bool is_moving, const Layers* shifts);
  void set_bins(int side, const std::array<double, 2>& range);

  /// With `keeps_forces`, it leaves them in `first`.
  double evaluate(const Affine& map, bool keeps_forces, Layers& first, Layers& second);
  /// Takes in the resampled values. Returns the metric's value, unless that comes from windows.
  double compare(bool makes_table, Layers& first, Layers& second);
  double value_by_moments();
  double value_by_windows(const SweepTotals& totals);
  double value_by_histograms(const std::vector<std::uint64_t>& counts, bool makes_table);
  void sum_windows(Layers& first, Layers& second);
  SweepOperands force_operands(Layers& first, Layers& second) const;

  Workspace& space_;
  const AntsStage::Metric& metric_;
  const LevelPair& pair_;
  portable::SweepSettings settings_;
  LayersPtr fixed_, moving_, fixed_values_, moving_values_, table_;
  double samples_ = 0;  ///< That counted in the last evaluation.
};

}  // namespace voxwarp::ants
