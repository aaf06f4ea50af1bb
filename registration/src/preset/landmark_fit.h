// What pairs of landmarks say of a transform. It is worked out on the host.
#pragma once

#include "core/field.h"
#include "core/settings.h"
#include "core/transform.h"
#include "edges/linear_fit.h"

namespace voxwarp::preset {

struct LandmarkFit {
  Affine map;
  bool is_determined = false;  ///< Otherwise the landmarks leave a turn open, and the map has none there.
};

/// How far each fixed landmark ends from its moving one.
Eigen::ArrayXd distances_under(const Chain& chain, const Landmarks& landmarks);

/// With the least sum of distances, and no shear, which few landmarks would get wrong. `extent` is that of
/// the moving image.
LandmarkFit fit_landmarks(const Landmarks& landmarks, Freedom freedom, int dimension, double extent,
                          bool allow_mirror);

/// How far a landmark usually lies from where the true similarity would put it, judged by their own best one.
double landmark_scatter(const Landmarks& landmarks, int dimension, double extent);

/// A field of bumps, each two voxels of `grid` in sigma, that sends each fixed point toward its moving one.
/// It follows what neighbouring landmarks agree on, and then leaves none farther than `left_voxels` from its
/// place. Null if there is nothing to do. The grid's voxels are cubes.
FieldPtr field_through(const Landmarks& landmarks, const Grid& grid, double left_voxels, int free_axes);

}  // namespace voxwarp::preset
