// The global search for the linear map between two images.
#pragma once

#include "edges/linear_fit.h"
#include "run/run_log.h"

namespace voxwarp::preset {

struct Pose {
  Affine map;  ///< From fixed points to moving points.
  EdgeMatch match;
  double middle_significance = 0;  ///< Without the finest level, as all poses were compared.
  double score = 0;  ///< The significance, less what the pose pays for leaving the expected one.
};

/// The edge maps of both images.
struct EdgePyramids {
  EdgePyramids(const PreparedImage& fixed_image, const PreparedImage& moving_image);

  /// At a level from 0, the coarsest, to kFinestEdgeLevel.
  EdgePair at(int level, const Mat3& fixed_to_moving);

  int thick_axes() const { return std::max(fixed.thick_axes(), moving.thick_axes()); }

  EdgePyramid fixed, moving;
};
constexpr int kFinestEdgeLevel = 2;

struct SearchResult {
  Pose best;
  /// The significance of the pose that is taken over that of the best one far from it, if any was tried.
  std::optional<double> lead;
  std::optional<Pose> mirror;  ///< A mirror image, if one fits clearly better.
};

/// `expected` is the pose that is kept unless the images speak clearly against it. The result differs from it
/// only as `freedom` allows.
SearchResult search_pose(EdgePyramids& edges, const Affine& expected, Freedom freedom, RunLog& log);
/// A map as it is, with its match.
Pose pose_at(EdgePyramids& edges, const Affine& map);
/// The best pose near `start`, with no search.
Pose refine_pose(EdgePyramids& edges, const Affine& start, Freedom freedom, RunLog& log);

}  // namespace voxwarp::preset
