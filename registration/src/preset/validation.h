// The scores by which a preset judges its own stages. No stage after the search optimises them.
#pragma once

#include "dense/images.h"
#include "edges/edge_match.h"

namespace voxwarp::preset {

/// Compares the two images' edge maps under any chain. Its resolution follows from the object's extent, so
/// its scores hardly depend on the voxel size.
class Validator {
 public:
  /// `linear` is about the linear part of the chains to come.
  Validator(const PreparedPair& images, const Chain& linear, RunContext& context);

  EdgeMatch match(const Chain& chain) const;
  /// The variance of the logarithm of the Jacobian's determinant, over the object. A fold counts as a great
  /// compression.
  double distortion(const Chain& chain) const;

  /// The two images, with no more resolution than the validation needs.
  const PreparedPair& images() const { return images_; }

 private:
  RunContext& context_;
  Grid grid_;
  PreparedPair images_;
  std::vector<Point> object_points_;
};

/// What was decided of a stage and why, for its summary.
std::string decision(bool kept, const EdgeMatch& before, const EdgeMatch& after);

/// Scores at the full resolution of a dense stage.
struct DetailScores {
  double detail = 0;       ///< How parallel the gradients are: 0 by chance, and 1 for copies.
  double information = 0;  ///< Mutual information, in nats.
};

/// On a sample of the voxels of `finest`. The field may be that of any level, or null.
DetailScores detail_scores(const DenseImages& finest, const FieldPtr& field);

}  // namespace voxwarp::preset
