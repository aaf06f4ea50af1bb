// The scores by which a preset judges its own stages. No stage after the search optimises them.
#pragma once

#include "dense/level.h"
#include "edges/edge_match.h"
#include "preset/inputs.h"

namespace voxwarp::preset {

/// Compares the images' edge maps under any route. Its resolution follows from the object's extent, so
/// its scores hardly depend on the voxel size.
class Validator {
 public:
  /// `linear` is about the linear part of the chains to come.
  Validator(const PresetInputs& inputs, const Chain& linear, RunContext& context);

  /// The weighted mean over the pairs.
  EdgeMatch match(const Route& route) const;
  /// The variance of the logarithm of the Jacobian's determinant, over the object. A fold counts as a great
  /// compression.
  double distortion(const Route& route) const;

  /// The images, with no more resolution than the validation needs.
  const std::vector<PreparedPair>& pairs() const { return pairs_; }

 private:
  RunContext& context_;
  Grid grid_;
  std::vector<PreparedPair> pairs_;
  std::vector<double> weights_;
  std::vector<Point> object_points_;
};

/// What was decided of a stage and why, for its summary.
std::string decision(bool kept, const EdgeMatch& before, const EdgeMatch& after);

/// Scores at the full resolution of a dense stage.
struct DetailScores {
  double detail = 0;       ///< How parallel the gradients are: 0 by chance, and 1 for copies.
  double information = 0;  ///< Mutual information, in nats.
};

/// On a sample of the voxels of `finest`. The fields may be those of any level, or null.
DetailScores detail_scores(const DenseImages& finest, const DenseFields& fields);

}  // namespace voxwarp::preset
