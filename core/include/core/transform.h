// Transforms as data. A chain maps fixed physical points to moving physical points.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "core/field.h"
#include "core/kernel_spline.h"

namespace voxwarp {

enum class LinearKind { translation, euler, similarity, affine, affine_log, affine_dti };

/// T(x) = A (x - centre) + centre + t, with elastix's parameters:
///
///   translation  t
///   euler        angle, t (2D); angles about x, y and z, t (3D)
///   similarity   scale, angle, t (2D); the vector part of a unit quaternion, t, scale (3D)
///   affine       A row by row, t
///   affine_log   the logarithm of A row by row, t
///   affine_dti   the angles (one in 2D), a shear for each axis, a scale for each axis, t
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

LinearLink affine_link(const Affine& map, int dimension, const Point& centre = {});

/// T(x) = x + a B-spline displacement, wherever the whole support lies on the lattice; elsewhere T(x) = x.
struct SplineLink {
  Grid lattice;
  int order = 3;           ///< 1, 2 or 3.
  bool recursive = false;  ///< The same function; elastix has two names for it.
  /// Physical displacements: all x components in the lattice's storage order, then all y, then all z.
  std::vector<double> parameters;

  Vec3 displacement(const ContinuousIndex& on_lattice) const;
};

/// T(x) = x + the field's vector, as far as its voxels reach; elsewhere T(x) = x.
struct FieldLink {
  std::shared_ptr<const Field> field;
  int order = 1;     ///< 0 takes the nearest vector; 1 is linear, and holds the edge in the outer half voxel.
  std::string file;  ///< Where the field is stored, if anywhere.
  std::vector<double> parameters;  ///< Always empty.
  /// Beyond its voxels, the field goes on as at its edge. No file can say so, so it is for work in progress.
  bool holds_edge = false;

  Vec3 displacement(const ContinuousIndex& on_field) const;
};

inline FieldLink with_held_edge(FieldPtr field) { return {.field = std::move(field), .holds_edge = true}; }

/// The spline that takes each of its landmarks to a target.
struct KernelLink {
  std::shared_ptr<const KernelSpline> spline;
  std::vector<double> parameters;  ///< The targets, point by point.

  /// From each landmark to its target, in the order of the parameters.
  std::vector<double> displacements() const;
};

/// How a link T1 joins the chain T0 before it: T1(T0(x)), or T1(x) + T0(x) - x.
enum class Combination { compose, add };

struct Link {
  std::variant<LinearLink, SplineLink, FieldLink, KernelLink> shape;
  Combination combination = Combination::compose;

  std::vector<double>& parameters();
  const std::vector<double>& parameters() const;
};

/// The first link applies first. An empty chain is the identity.
using Chain = std::vector<Link>;

/// Maps points one at a time, in double precision. The chain must outlive it.
class PointMapper {
 public:
  explicit PointMapper(const Chain& chain);
  Point operator()(const Point& point) const;

 private:
  const Chain& chain_;
  std::vector<std::function<Vec3(const Vec3&)>> displacers_;
};

std::vector<Point> map_points(const Chain& chain, std::vector<Point> points);
Point map_point(const Chain& chain, const Point& point);

template <class Shape>
bool is_a(const Link& link) {
  return std::holds_alternative<Shape>(link.shape);
}

bool is_linear(const Chain& chain);
/// What is left of a chain if all but its linear links are taken for the identity.
Affine linear_part(const Chain& chain);

}  // namespace voxwarp
