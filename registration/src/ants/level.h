// One level of an ANTs stage: what it is given, and how it reports and ends.
#pragma once

#include "ants/level_grid.h"
#include "warp/rasters.h"

namespace voxwarp::ants {

/// A vector at each voxel of a grid: all first components, then all second ones, and so on.
struct PlanarField {
  Grid grid;
  HostArray<float> components;
};

/// The transforms before a stage, as x -> linear(x) + detour(x).
struct EarlierTransforms {
  Affine linear;
  std::optional<PlanarField> detour;  ///< In millimetres. Beyond its grid, it holds the edge.
};

/// A metric's two images, prepared and smoothed.
struct LevelPair {
  ImagePtr fixed, moving;
  IntensityRange fixed_range, moving_range;  ///< Inside the masks. Only a linear stage's Mattes has them.
};

/// A mask as sweeps read it, or null for none.
ImagePtr ones_within(const Mask* mask);

struct Level {
  const AntsStage& stage;
  LevelId id;
  std::string name;
  const LevelGrid& grid;
  const Grid& fixed_grid;            ///< Before shrinking.
  std::vector<LevelPair> pairs;      ///< One for each metric; none if there are no iterations.
  ImagePtr fixed_mask, moving_mask;  ///< Of ones and zeros. They may be null.
  const EarlierTransforms& earlier;

  int iterations() const { return stage.levels[id.level].iterations; }
  std::uint32_t sample_key() const;
};

/// ANTs' test of convergence: how far a line through the last values falls, as a share of the sum of all
/// values' sizes. The line is Lee, Wolberg and Shin's B-spline approximation with one cell.
class ConvergenceWindow {
 public:
  explicit ConvergenceWindow(int length) : length_(length) {}

  /// Returns the fall, or the largest double until the window is full.
  double add(double value);

 private:
  std::size_t length_;
  std::vector<double> values_;
  double total_ = 0;
};

/// Tells the summary and the observer of a level's iterations. A level that starts again on another back end
/// does not repeat itself to the observer.
class LevelProgress {
 public:
  LevelProgress(const Level& level, RunLog& log, LevelSummary& summary);

  void restart();
  /// Takes an iteration's value, and says whether the level ends with it. The value is infinite if no sample
  /// counted, which throws RegistrationError unless a later level can go on.
  bool converges(double value);
  /// Reports that iteration, once its step has been taken.
  void report(double step);

 private:
  const Level& level_;
  RunLog& log_;
  LevelSummary& summary_;
  bool wants_rows_;
  ConvergenceWindow window_;
  double fall_ = 0;
  int reported_ = 0;
  Stopwatch clock_;
};

}  // namespace voxwarp::ants
