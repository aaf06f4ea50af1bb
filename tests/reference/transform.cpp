#include "reference/transform.h"

#include "reference/basis.h"
#include "reference/raster.h"

namespace voxwarp::reference {
namespace {

/// Right-handed, about a coordinate axis.
Mat3 rotation(int axis, double angle) {
  const int from = (axis + 1) % 3;
  const int to = (axis + 2) % 3;
  Mat3 matrix = Mat3::Identity();
  matrix(from, from) = matrix(to, to) = std::cos(angle);
  matrix(to, from) = std::sin(angle);
  matrix(from, to) = -std::sin(angle);
  return matrix;
}

Mat3 quaternion_rotation(double x, double y, double z) {
  const double w = std::sqrt(1 - x * x - y * y - z * z);
  return Mat3{{1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)},
              {2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)},
              {2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)}};
}

Affine linear_map(const LinearLink& link) {
  const std::vector<double>& p = link.parameters;
  const int dimension = link.dimension;
  Mat3 a = Mat3::Identity();
  std::size_t translation = p.size() - dimension;
  if (link.kind == LinearKind::affine) {
    for (int i = 0; i < dimension * dimension; ++i) a(i / dimension, i % dimension) = p[i];
  } else if (link.kind == LinearKind::affine_log) {
    Mat3 logarithm = Mat3::Zero();
    for (int i = 0; i < dimension * dimension; ++i) logarithm(i / dimension, i % dimension) = p[i];
    Mat3 term = Mat3::Identity();
    for (int n = 1; n < 40; ++n) a += term = term * logarithm / n;
  } else if (link.kind == LinearKind::affine_dti && dimension == 2) {
    a = rotation(2, -p[0]) * Mat3{{1, p[1], 0}, {0, 1, 0}, {0, 0, 1}} *
        Mat3{{1, 0, 0}, {p[2], 1, 0}, {0, 0, 1}} * Vec3(p[3], p[4], 1).asDiagonal();
  } else if (link.kind == LinearKind::affine_dti) {
    a = rotation(0, -p[0]) * rotation(1, -p[1]) * rotation(2, -p[2]) *
        Mat3{{1, 0, p[3]}, {0, 1, 0}, {0, 0, 1}} * Mat3{{1, 0, 0}, {p[4], 1, 0}, {0, 0, 1}} *
        Mat3{{1, 0, 0}, {0, 1, 0}, {0, p[5], 1}} * Vec3(p[6], p[7], p[8]).asDiagonal();
  } else if (link.kind == LinearKind::euler && dimension == 2) {
    a = rotation(2, p[0]);
  } else if (link.kind == LinearKind::euler) {
    a = link.zyx ? rotation(2, p[2]) * rotation(1, p[1]) * rotation(0, p[0])
                 : rotation(2, p[2]) * rotation(0, p[0]) * rotation(1, p[1]);
  } else if (link.kind == LinearKind::similarity && dimension == 2) {
    a = p[0] * rotation(2, p[1]);
    a(2, 2) = 1;
  } else if (link.kind == LinearKind::similarity) {
    a = p[6] * quaternion_rotation(p[0], p[1], p[2]);
    translation = 3;
  }
  Vec3 t = Vec3::Zero();
  for (int axis = 0; axis < dimension; ++axis) t[axis] = p[translation + axis];
  return {a, link.centre.mm + t - a * link.centre.mm};
}

/// The displacement at a lattice index, differentiated `times[a]` times along each axis a of the lattice.
Vec3 displacement(const SplineLink& spline, const Vec3& index, const std::array<int, 3>& times) {
  const Grid& lattice = spline.lattice;
  const int k = spline.order;
  Box support{{}, {1, 1, 1}};
  double weights[3][4] = {{}, {}, {1}};
  for (int axis = 0; axis < lattice.dimension; ++axis) {
    const double last = static_cast<double>(lattice.size[axis] - 1);
    if (index[axis] < (k - 1) / 2.0 || index[axis] >= last - (k - 1) / 2.0) return Vec3::Zero();
    support.start[axis] = support_start(k, index[axis]);
    support.size[axis] = k + 1;
    for (int tap = 0; tap <= k; ++tap) {
      weights[axis][tap] =
          bspline(k, index[axis] - static_cast<double>(support.start[axis] + tap), times[axis]);
    }
  }
  Vec3 sum = Vec3::Zero();
  for_each_voxel(support, [&](const Index3& point) {
    double weight = 1;
    for (int axis = 0; axis < 3; ++axis) weight *= weights[axis][point[axis] - support.start[axis]];
    for (int c = 0; c < lattice.dimension; ++c) {
      sum[c] += weight * spline.parameters[c * lattice.count() + offset_of(point, lattice.size)];
    }
  });
  return sum;
}

Expansion composed(const Expansion& outer, const Expansion& inner) {
  Expansion result{outer.value, outer.jacobian * inner.jacobian};
  for (int c = 0; c < 3; ++c) {
    result.hessians[c] = inner.jacobian.transpose() * outer.hessians[c] * inner.jacobian;
    for (int j = 0; j < 3; ++j) result.hessians[c] += outer.jacobian(c, j) * inner.hessians[j];
  }
  return result;
}

Expansion added(const Expansion& a, const Expansion& b, const Vec3& x) {
  Expansion result{a.value + (b.value - x), a.jacobian + b.jacobian - Mat3::Identity()};
  for (int c = 0; c < 3; ++c) result.hessians[c] = a.hessians[c] + b.hessians[c];
  return result;
}

}  // namespace

Transform::Transform(Chain chain) : chain_(std::move(chain)) {
  for (const Link& link : chain_) {
    const auto* spline = std::get_if<SplineLink>(&link.shape);
    const auto* linear = std::get_if<LinearLink>(&link.shape);
    maps_.push_back(spline ? spline->lattice.point_to_index() : linear ? linear_map(*linear) : Affine{});
    others_.emplace_back();
    if (is_a<FieldLink>(link)) others_.back() = field_displacement(std::get<FieldLink>(link.shape));
    if (is_a<KernelLink>(link)) others_.back() = kernel_displacement(std::get<KernelLink>(link.shape));
  }
}

Vec3 Transform::apply_link(std::size_t link, const Vec3& x) const {
  if (others_[link]) return x + others_[link](x);
  const auto* spline = std::get_if<SplineLink>(&chain_[link].shape);
  return spline ? Vec3(x + displacement(*spline, maps_[link](x), {})) : maps_[link](x);
}

Expansion Transform::expand_link(std::size_t link, const Vec3& x) const {
  if (others_[link]) {
    constexpr double kStep = 1.0 / (1 << 17);  // Exact beside a far origin.
    Expansion result{apply_link(link, x)};
    for (int a = 0; a < 3; ++a) {
      result.jacobian.col(a) +=
          (others_[link](x + kStep * Vec3::Unit(a)) - others_[link](x - kStep * Vec3::Unit(a))) / (2 * kStep);
    }
    return result;
  }
  const Affine& map = maps_[link];
  const auto* spline = std::get_if<SplineLink>(&chain_[link].shape);
  if (spline == nullptr) return {map(x), map.matrix};

  Expansion by_index;
  by_index.jacobian.setZero();
  for (int a = 0; a < spline->lattice.dimension; ++a) {
    std::array<int, 3> once{};
    ++once[a];
    by_index.jacobian.col(a) = displacement(*spline, map(x), once);
    for (int b = 0; b <= a; ++b) {
      std::array<int, 3> twice = once;
      ++twice[b];
      const Vec3 second = displacement(*spline, map(x), twice);
      for (int c = 0; c < 3; ++c) by_index.hessians[c](a, b) = by_index.hessians[c](b, a) = second[c];
    }
  }
  Expansion result = composed(by_index, {map(x), map.matrix});
  result.value = apply_link(link, x);
  result.jacobian += Mat3::Identity();
  return result;
}

Vec3 Transform::operator()(const Vec3& x) const {
  Vec3 y = x;
  for (std::size_t link = 0; link < chain_.size(); ++link) {
    y = chain_[link].combination == Combination::compose ? apply_link(link, y)
                                                         : Vec3(apply_link(link, x) + (y - x));
  }
  return y;
}

Expansion Transform::expand(const Vec3& x) const {
  Expansion y{x};
  for (std::size_t link = 0; link < chain_.size(); ++link) {
    y = chain_[link].combination == Combination::compose ? composed(expand_link(link, y.value), y)
                                                         : added(expand_link(link, x), y, x);
  }
  return y;
}

double Transform::bending_energy(const Vec3& x) const {
  double energy = 0;
  for (const Mat3& hessian : expand(x).hessians) energy += hessian.squaredNorm();
  return energy;
}

}  // namespace voxwarp::reference
