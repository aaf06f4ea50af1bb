// J = dT/d(parameters) of one link, as its columns that are not zero.
#pragma once

#include "core/transform.h"

namespace voxwarp {

struct JacobianColumn {
  std::int64_t parameter;
  Vec3 slope;
};

class LinkJacobian {
 public:
  explicit LinkJacobian(const Link& link);
  /// Replaces `columns` by those of the parameters whose support holds `input`.
  void at(const Point& input, std::vector<JacobianColumn>& columns) const;

 private:
  const Link& link_;
  std::vector<Affine> derivatives_;  ///< Of a linear link.
  Affine to_lattice_;
};

}  // namespace voxwarp
