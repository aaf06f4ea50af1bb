// The target, seen through the map, is taken to be a multiple of the probe displaced by a small affine field.
// Least squares gives that field, and the map is composed with its inverse: the inverse compositional
// algorithm of Baker and Matthews (2004).
#include "edges/linear_fit.h"

#include <Eigen/Cholesky>
#include <cmath>

#include "constants.h"
#include "core/portable/base.h"

namespace voxwarp {
namespace {

/// A displacement in cells of the probe: a 3 x 4 matrix, column by column, times (position, 1). Positions are
/// measured from the probe's centre, in units of its radius.
using AffineChange = Eigen::Matrix<double, 12, 1>;
using AffineCurvature = Eigen::Matrix<double, 12, 12>;

/// Projects a change onto those that are allowed. A lattice of one plane shows nothing across it.
AffineCurvature allowed_changes(Freedom freedom, const Index3& size) {
  AffineCurvature projection = AffineCurvature::Zero();
  const auto allow = [&](const AffineChange& change) {
    if (!change.isZero()) projection += change * change.transpose() / change.squaredNorm();
  };
  const auto entry = [](int row, int column) { return AffineChange::Unit(3 * column + row); };
  AffineChange growth = AffineChange::Zero();
  for (int row = 0; row < 3; ++row) {
    if (size[row] == 1) continue;
    allow(entry(row, 3));
    growth += entry(row, row);
    for (int column = 0; column < 3; ++column) {
      if (size[column] == 1 || freedom == Freedom::translation) continue;
      if (freedom == Freedom::affine) allow(entry(row, column));
      if (freedom != Freedom::affine && column < row) allow(entry(row, column) - entry(column, row));
    }
  }
  if (freedom == Freedom::similarity) allow(growth);
  return projection;
}

class EdgeFit {
 public:
  EdgeFit(const EdgeMap& probe, const EdgeMap& target, const Affine& start, bool uses_contrast)
      : probe_(probe),
        target_(target),
        middle_((to_vector(probe.grid.size) - Vec3::Ones()) / 2),
        radius_(std::max(middle_.maxCoeff(), 1.0)) {
    if (!uses_contrast) return;
    const EdgeSums sums = edge_sums(probe, seen_through(target, probe.grid, start));
    const double ratio = sums.contrast.correlation() / std::max(sums.tensors.correlation(), 0.02);
    contrast_gain_ = static_cast<float>(std::clamp(ratio, -kMostContrastGain, kMostContrastGain));
  }

  struct Evaluation {
    double score = 0;  ///< The correlation.
    AffineChange gradient = AffineChange::Zero();
  };

  /// Also gives the curvature, unless that is null.
  [[gnu::flatten]] Evaluation evaluate(const Affine& map, AffineCurvature* curvature) const {
    using Moments = Eigen::Matrix<float, 4, 4>;
    const Index3& size = probe_.grid.size;
    const Index3 stride{1, size[0], size[0] * size[1]};
    const EdgeReader reader(target_, probe_.grid, map);
    std::vector<EdgeCell> seen(size[0]);
    const EdgeCell counted(1, 1, 1, 1, 1, 0, 0, contrast_gain_);
    EdgeSums sums;
    // The probe's slopes times the target's tensors, and times its own.
    Eigen::Matrix4d with_target = Eigen::Matrix4d::Zero(), with_probe = Eigen::Matrix4d::Zero();
    std::array<Moments, 9> second;
    second.fill(Moments::Zero());
    for (std::int64_t row = 0; row < size[1] * size[2]; ++row) {
      Index3 at{0, row % size[1], row / size[1]};
      reader.read_row(at[1], at[2], size[0], seen.data());
      Eigen::Vector4f position;
      position << ((to_vector(at) - middle_) / radius_).cast<float>(), 1;
      Moments row_target = Moments::Zero(), row_probe = Moments::Zero();
      for (; at[0] < size[0]; ++at[0], position[0] += static_cast<float>(1 / radius_)) {
        const EdgeCell *own = &probe_.cells[row * size[0] + at[0]], &other = seen[at[0]];
        if (other[kEdgeWeight] == 0 || (*own)[kEdgeVariance] == 0) continue;
        sums.add(*own, other);
        std::array<EdgeCell, 3> slopes;
        Eigen::Vector4f by_target = Eigen::Vector4f::Zero(), by_probe = by_target;
        VW_UNROLL for (int axis = 0; axis < 3; ++axis) {
          slopes[axis] =
              (own[at[axis] + 1 < size[axis] ? stride[axis] : 0] - own[at[axis] > 0 ? -stride[axis] : 0]) *
              0.5F;
          slopes[axis] = slopes[axis].cwiseProduct(counted);
          by_target[axis] = slopes[axis].dot(other);
          by_probe[axis] = slopes[axis].dot(own->cwiseProduct(counted)) * other[kEdgeWeight];
        }
        row_target.noalias() += by_target * position.transpose();
        row_probe.noalias() += by_probe * position.transpose();
        if (curvature == nullptr) continue;
        const Moments outer = other[kEdgeWeight] * position * position.transpose();
        for (int i = 0; i < 3; ++i) {
          for (int j = 0; j <= i; ++j) second[3 * i + j] += slopes[i].dot(slopes[j]) * outer;
        }
      }
      with_target += row_target.cast<double>();
      with_probe += row_probe.cast<double>();
    }
    for (int i = 0; curvature != nullptr && i < 12; ++i) {
      for (int j = 0; j < 12; ++j)
        (*curvature)(i, j) = second[3 * std::max(i % 3, j % 3) + std::min(i % 3, j % 3)](i / 3, j / 3);
    }
    const double k = contrast_gain_;
    const ProductSums both{sums.tensors.product + k * sums.contrast.product,
                           sums.tensors.first_square + k * k * sums.contrast.first_square,
                           sums.tensors.second_square + (k != 0 ? sums.contrast.second_square : 0)};
    const double gain = both.product / (both.first_square + 1e-12);
    Evaluation found{both.correlation()};
    if (gain > 0) found.gradient = (with_target / gain - with_probe).topRows<3>().reshaped();
    return found;
  }

  Affine changed(const Affine& map, const AffineChange& change, Freedom freedom) const {
    Mat3 matrix = Mat3::Identity() + change.head<9>().reshaped(3, 3) / radius_;
    if (freedom != Freedom::affine) {
      // To first order the change is a rotation already. This makes it one exactly.
      Mat3 scaling = Mat3::Identity();
      scaling.diagonal() = matrix.diagonal();
      matrix = nearest_orthogonal(matrix) * scaling;
    }
    const Affine displaced{matrix, middle_ - matrix * middle_ + change.tail<3>()};
    return map * probe_.grid.index_to_point() * displaced.inverse() * probe_.grid.point_to_index();
  }

 private:
  const EdgeMap &probe_, &target_;
  Vec3 middle_;
  double radius_;
  float contrast_gain_ =
      0;  ///< How the contrasts are related at the start, for tensors that are related by 1.
};

}  // namespace

Affine fit_edges(const EdgePair& maps, const Affine& start, Freedom freedom, bool uses_contrast,
                 int most_iterations) {
  // In cells, at the probe's rim.
  constexpr double kLongestStep = 1.5, kShortestStep = 0.02;
  Affine map = maps.oriented(start);
  const EdgeFit fit(*maps.probe, *maps.target, map, uses_contrast);
  AffineCurvature curvature;
  EdgeFit::Evaluation best = fit.evaluate(map, &curvature);
  const AffineCurvature allowed = allowed_changes(freedom, maps.probe->grid.size);
  // The damping holds still what the images say nothing of, such as a shift along a tube.
  const double damping = 1e-3 * curvature.trace() / 12 + 1e-12;
  const Eigen::LLT<AffineCurvature> solver(
      allowed.lazyProduct(AffineCurvature(curvature.lazyProduct(allowed))) +
      damping * AffineCurvature::Identity());
  // What the two images do not share adds to the curvature, so the true step is longer by an unknown factor.
  double boldness = 1.5;
  for (int iteration = 0; iteration < most_iterations; ++iteration) {
    const AffineChange direction = solver.solve(allowed * best.gradient);
    boldness = std::min(boldness, kLongestStep / (direction.norm() + 1e-12));
    if (!(boldness * direction.norm() > kShortestStep)) break;
    const Affine trial = fit.changed(map, boldness * direction, freedom);
    const EdgeFit::Evaluation reached = fit.evaluate(trial, nullptr);
    if (!(reached.score > best.score)) {
      boldness /= 3;
      continue;
    }
    // The secant of the slope along the step says where its end should have been.
    const double kept_slope = reached.gradient.dot(direction) / best.gradient.dot(direction);
    boldness /= std::clamp(1 - kept_slope, 0.4, 2.0);
    best = reached;
    map = trial;
  }
  return maps.oriented(map);
}

}  // namespace voxwarp
