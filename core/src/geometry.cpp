#include "core/geometry.h"

#include <Eigen/LU>

namespace voxwarp {

Mat3 inverse(const Mat3& matrix) { return matrix.inverse(); }
double determinant(const Mat3& matrix) { return matrix.determinant(); }

Affine Affine::inverse() const {
  const Mat3 back = matrix.inverse();
  return {back, -(back * offset)};
}

Affine operator*(const Affine& outer, const Affine& inner) {
  return {outer.matrix * inner.matrix, outer(inner.offset)};
}

Bounds centres_of(const Box& box) {
  return {to_vector(box.start), to_vector(box.start) + to_vector(box.size) - Vec3::Ones()};
}

Bounds map_bounds(const Affine& map, const Bounds& bounds) {
  const Vec3 middle = map((bounds.lower + bounds.upper) / 2);
  const Vec3 reach = map.matrix.cwiseAbs() * (bounds.upper - bounds.lower) / 2;
  return {middle - reach, middle + reach};
}

bool same_voxels(const Grid& a, const Grid& b) {
  constexpr double kToleranceVoxels = 1e-5;
  if (a.size != b.size) return false;
  Affine error = index_to_index(a, b);
  error.matrix -= Mat3::Identity();
  const Bounds apart = map_bounds(error, {Vec3::Zero(), to_vector(a.size)});
  return apart.lower.minCoeff() > -kToleranceVoxels && apart.upper.maxCoeff() < kToleranceVoxels;
}

}  // namespace voxwarp
