// A transform in two parts, which lead from a space between the images into each of them.
#pragma once

#include "run/context.h"

namespace voxwarp::preset {

/// Unless a preset is symmetric, the images meet in the fixed one's space, and `to_fixed` is empty. Otherwise
/// each chain holds half of the deformation, and `to_moving` the linear part too.
struct Route {
  Chain to_fixed, to_moving;
};

/// The two halves of a route's deformation, each as one field. Beyond their grid, they hold its edge.
class HalfFields {
 public:
  HalfFields(const Route& route, const Grid& grid, RunContext& context);

  /// The field on `grid` that is added to the whole transform's `linear` part, and does not fold. `enter`
  /// takes the grid's points into the space of the halves. They go back through the moving image's half if
  /// `from_moving`, or else through the fixed one's, and on through the other. It works on the host, where
  /// each voxel can start from its neighbour's answer.
  Link joined(const Grid& grid, const Affine& enter, const Chain& linear, bool from_moving) const;

 private:
  RunContext& context_;
  FieldPtr to_fixed_, to_moving_;
};

}  // namespace voxwarp::preset
