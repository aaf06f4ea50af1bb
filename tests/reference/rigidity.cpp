#include "reference/rigidity.h"

#include <numeric>

#include "reference/raster.h"
#include "reference/transform.h"

namespace voxwarp::reference {
namespace {

/// elastix's filter for the derivative along axis `a` and, unless it is negative, `b`.
Vec3 filtered(const SplineLink& spline, const Index3& at, int a, int b) {
  const Grid& lattice = spline.lattice;
  const Vec3& h = lattice.spacing;
  Vec3 sum = Vec3::Zero();
  for_each_voxel({{}, {3, 3, 3}}, [&](const Index3& tap) {
    double weight = 1;
    Index3 point{};
    for (int axis = 0; axis < 3; ++axis) {
      Vec3 taps = Vec3(1, 4, 1) / 6;
      if (axis == a || axis == b) {
        taps = a == b ? Vec3(1, -2, 1) / (2 * h[a] * h[a]) : Vec3(-1, 0, 1) / (2 * h[a] * (b < 0 ? 1 : h[b]));
      }
      weight *= taps[tap[axis]];
      point[axis] = std::clamp<std::int64_t>(at[axis] + tap[axis] - 1, 0, lattice.size[axis] - 1);
    }
    for (int c = 0; c < lattice.dimension; ++c)
      sum[c] += weight * spline.parameters[c * lattice.count() + offset_of(point, lattice.size)];
  });
  return sum;
}

}  // namespace

std::vector<double> rigidity_coefficients(const RigiditySpec& spec, const SplineLink& spline) {
  std::vector<double> coefficients(spec.fixed.begin(), spec.fixed.end());
  if (!spec.moving) return coefficients;
  const Interpolator moving(*spec.moving, {InterpolatorKind::nearest, 0});
  for_each_voxel(spline.lattice.box(), [&](const Index3& point) {
    const Vec3 mapped =
        spline.lattice.to_point({to_vector(point)}).mm + spline.displacement({to_vector(point)});
    const Vec3 at = spec.moving->grid.to_index({mapped}).voxels;
    double& own = coefficients[offset_of(point, spline.lattice.size)];
    if (moving.covers(at)) own = std::max(own, moving(at));
  });
  return coefficients;
}

double rigidity_penalty(const RigiditySpec& spec, const SplineLink& spline,
                        const std::vector<double>& coefficients) {
  const int dimension = spline.lattice.dimension;
  double sum = 0;
  for_each_voxel(spline.lattice.box(), [&](const Index3& point) {
    Mat3 a = Mat3::Identity();
    for (int i = 0; i < dimension; ++i) a.col(i) += filtered(spline, point, i, -1);
    const Mat3 strain = a.transpose() * a - Mat3::Identity();
    double energy = spec.conditions.properness * std::pow(determinant(a) - 1, 2);
    for (int i = 0; i < dimension; ++i) {
      for (int j = i; j < dimension; ++j) {
        energy += spec.conditions.orthonormality * std::pow(strain(i, j), 2) +
                  spec.conditions.linearity * filtered(spline, point, i, j).squaredNorm();
      }
    }
    sum += coefficients[offset_of(point, spline.lattice.size)] * energy;
  });
  return spec.weight * sum / std::accumulate(coefficients.begin(), coefficients.end(), 0.0);
}

}  // namespace voxwarp::reference
