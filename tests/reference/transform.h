// Chains of links, one point at a time. Points are physical.
#pragma once

#include <array>
#include <vector>

#include "reference/links.h"

namespace voxwarp::reference {

/// T(x) with its derivatives by x. A B-spline's are exact, because differences fail at the knots of low
/// orders. Fields and spline kernels count as unbent.
struct Expansion {
  Vec3 value = Vec3::Zero();
  Mat3 jacobian = Mat3::Identity();
  std::array<Mat3, 3> hessians{Mat3::Zero(), Mat3::Zero(), Mat3::Zero()};  ///< Of each component.
};

class Transform {
 public:
  explicit Transform(Chain chain);

  Vec3 operator()(const Vec3& x) const;
  Expansion expand(const Vec3& x) const;
  /// The sum of the squares of all second derivatives.
  double bending_energy(const Vec3& x) const;

 private:
  Vec3 apply_link(std::size_t link, const Vec3& x) const;
  Expansion expand_link(std::size_t link, const Vec3& x) const;

  Chain chain_;
  std::vector<Affine> maps_;  ///< Of each link: the link itself, or from points to its lattice's indices.
  std::vector<Displacement> others_;  ///< Of each link that is a field or a spline kernel.
};

}  // namespace voxwarp::reference
