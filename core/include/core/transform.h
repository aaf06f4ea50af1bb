// Transforms as data. A chain maps fixed physical points to moving physical points.
#pragma once

#include <variant>
#include <vector>

#include "core/geometry.h"

namespace voxwarp {

enum class LinearKind { translation, euler, similarity, affine };

/// T(x) = A (x - centre) + centre + t, with elastix's parameters:
///
///   translation  t
///   euler        angle, t (2D); angles about x, y and z, t (3D)
///   similarity   scale, angle, t (2D); the vector part of a unit quaternion, t, scale (3D)
///   affine       A row by row, t
struct LinearLink {
  LinearKind kind = LinearKind::affine;
  int dimension = 3;
  bool zyx = false;  ///< A 3D Euler matrix is Rz Ry Rx instead of Rz Rx Ry.
  Point centre;
  std::vector<double> parameters;

  static LinearLink identity(LinearKind kind, int dimension);
  /// Where t starts among the parameters.
  int translation_index() const;
  Affine affine() const;
  /// dT/d(parameter), as a map of x - centre.
  Affine derivative(int parameter) const;
};

/// T(x) = x + a B-spline displacement, wherever the whole support lies on the lattice; elsewhere T(x) = x.
struct SplineLink {
  Grid lattice;
  int order = 3;           ///< 1, 2 or 3.
  bool recursive = false;  ///< The same function; elastix has two names for it.
  /// Physical displacements: all x components in the lattice's storage order, then all y, then all z.
  std::vector<double> parameters;

  Vec3 displacement(const ContinuousIndex& on_lattice) const;
};

/// How a link T1 joins the chain T0 before it: T1(T0(x)), or T1(x) + T0(x) - x.
enum class Combination { compose, add };

struct Link {
  std::variant<LinearLink, SplineLink> shape;
  Combination combination = Combination::compose;

  std::vector<double>& parameters();
  const std::vector<double>& parameters() const;
};

/// The first link applies first. An empty chain is the identity.
using Chain = std::vector<Link>;

/// Maps points in double precision.
std::vector<Point> map_points(const Chain& chain, std::vector<Point> points);
Point map_point(const Chain& chain, const Point& point);

bool is_linear(const Chain& chain);

}  // namespace voxwarp
