#include "core/kernel_spline.h"

#include <Eigen/QR>
#include <cmath>

namespace voxwarp {
namespace {

/// The vectors of the affine part.
constexpr Eigen::Index kAffineWeights = 4;

KernelSpline::Form form_of(const KernelOptions& options, int dimension) {
  const double compressible = 1 - options.poisson_ratio;
  switch (dimension == 2 ? KernelKind::thin_plate : options.kind) {
    case KernelKind::volume: return {1, 0, 3};
    case KernelKind::elastic_body: return {12 * compressible - 1, 3, 3};
    case KernelKind::elastic_body_reciprocal: return {8 * compressible - 1, 1, 1};
    case KernelKind::thin_plate: break;
  }
  return {};
}

}  // namespace

KernelSpline::KernelSpline(const KernelOptions& options, int dimension, std::vector<Point> landmarks)
    : options_(options),
      dimension_(dimension),
      landmarks_(std::move(landmarks)),
      form_(form_of(options, dimension)),
      coupled_(form_.across != 0 ? 3 : 1) {
  const Eigen::Index count = std::ssize(landmarks_);
  for (const Point& landmark : landmarks_) centre_.mm += landmark.mm / static_cast<double>(count);
  double reach = 0;
  for (const Point& landmark : landmarks_) reach = std::max(reach, (landmark.mm - centre_.mm).norm());
  if (reach == 0) reach = 1;

  // Both blocks are brought to about 1, so that the rank does not depend on the unit of length.
  const double magnitude = std::pow(reach, dimension == 2 ? 2 : form_.power) + options.relaxation;
  const Eigen::Index n = coupled_;
  Eigen::MatrixXd system = Eigen::MatrixXd::Zero(n * (count + kAffineWeights), n * (count + kAffineWeights));
  for (Eigen::Index i = 0; i < count; ++i) {
    for (Eigen::Index j = 0; j < count; ++j) {
      const Mat3 block =
          i == j ? Mat3(options.relaxation * Mat3::Identity()) : kernel(landmarks_[i].mm - landmarks_[j].mm);
      system.block(n * i, n * j, n, n) = block.topLeftCorner(n, n) / magnitude;
    }
    for (Eigen::Index term = 0; term < kAffineWeights; ++term) {
      const double factor = term < 3 ? (landmarks_[i].mm[term] - centre_.mm[term]) / reach : 1;
      for (Eigen::Index c = 0; c < n; ++c) {
        system(n * i + c, n * (count + term) + c) = system(n * (count + term) + c, n * i + c) = factor;
      }
    }
  }
  solution_ = system.completeOrthogonalDecomposition().solve(
      Eigen::MatrixXd(Eigen::MatrixXd::Identity(system.rows(), n * count)));
  solution_.topRows(n * count) /= magnitude;
  solution_.middleRows(n * count, n * 3) /= reach;
}

Mat3 KernelSpline::kernel(const Vec3& offset) const {
  const double square = offset.squaredNorm();
  if (square == 0) return Mat3::Zero();
  if (dimension_ == 2) return square * std::log(square) / 2 * Mat3::Identity();
  const double length = std::sqrt(square);
  return (form_.power == 3 ? square * length : length) *
         (form_.along * Mat3::Identity() - form_.across / square * offset * offset.transpose());
}

std::vector<Vec3> KernelSpline::weights(std::span<const double> displacements) const {
  std::vector<Vec3> result(landmarks_.size() + kAffineWeights, Vec3::Zero());
  for (Eigen::Index given = 0; given < std::ssize(displacements); ++given) {
    const double* column = solution_.col(coupled_ == 1 ? given / dimension_ : given).data();
    const Eigen::Index first = coupled_ == 1 ? given % dimension_ : 0;
    for (Vec3& weight : result) {
      for (Eigen::Index c = 0; c < coupled_; ++c) weight[first + c] += *column++ * displacements[given];
    }
  }
  return result;
}

std::vector<double> KernelSpline::pull_back(std::span<const Vec3> by_weight) const {
  std::vector<double> result(landmarks_.size() * dimension_);
  for (Eigen::Index given = 0; given < std::ssize(result); ++given) {
    const double* column = solution_.col(coupled_ == 1 ? given / dimension_ : given).data();
    const Eigen::Index first = coupled_ == 1 ? given % dimension_ : 0;
    double sum = 0;
    for (const Vec3& slope : by_weight) {
      for (Eigen::Index c = 0; c < coupled_; ++c) sum += *column++ * slope[first + c];
    }
    result[given] = sum;
  }
  return result;
}

Vec3 KernelSpline::displacement(std::span<const Vec3> weights, const Point& point) const {
  const std::size_t count = landmarks_.size();
  Vec3 sum = weights[count + 3];
  for (int axis = 0; axis < 3; ++axis) sum += weights[count + axis] * (point.mm[axis] - centre_.mm[axis]);
  for (std::size_t i = 0; i < count; ++i) sum += kernel(point.mm - landmarks_[i].mm) * weights[i];
  return sum;
}

std::vector<double> KernelSpline::jacobian_row(const Point& point, int component) const {
  std::vector<Vec3> by_weight;
  by_weight.reserve(landmarks_.size() + kAffineWeights);
  for (const Point& landmark : landmarks_)
    by_weight.emplace_back(kernel(point.mm - landmark.mm).col(component));
  for (int term = 0; term < kAffineWeights; ++term)
    by_weight.emplace_back(Vec3::Unit(component) * (term < 3 ? point.mm[term] - centre_.mm[term] : 1));
  return pull_back(by_weight);
}

}  // namespace voxwarp
