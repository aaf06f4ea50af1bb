// Splines through landmarks: thin-plate (Bookstein 1989), volume and elastic-body (Davis et al. 1997).
#pragma once

#include <span>
#include <vector>

#include "core/geometry.h"

namespace voxwarp {

enum class KernelKind { thin_plate, volume, elastic_body, elastic_body_reciprocal };

struct KernelOptions {
  KernelKind kind = KernelKind::thin_plate;  ///< In 2D the kernel is r^2 ln r, whatever this says.
  double relaxation = 0;                     ///< 0 interpolates; more approximates.
  double poisson_ratio = 0.3;
};

/// The displacement at x is sum G(x - p_i) w_i + A (x - centre) + b, and is linear in those at the landmarks
/// p.
class KernelSpline {
 public:
  /// In 3D, G(d) = |d|^power (along I - across d d' / |d|^2).
  struct Form {
    double along = 1, across = 0;
    int power = 1;
  };

  /// Solves the system, in time that grows with the cube of the landmarks. Where they leave the answer open,
  /// as when they lie in a plane, the smallest is taken.
  KernelSpline(const KernelOptions& options, int dimension, std::vector<Point> landmarks);

  const KernelOptions& options() const { return options_; }
  int dimension() const { return dimension_; }
  const std::vector<Point>& landmarks() const { return landmarks_; }
  const Point& centre() const { return centre_; }
  const Form& form() const { return form_; }

  /// Each w, then the three columns of A, then b.
  std::vector<Vec3> weights(std::span<const double> displacements) const;
  /// The adjoint of weights().
  std::vector<double> pull_back(std::span<const Vec3> by_weight) const;
  Vec3 displacement(std::span<const Vec3> weights, const Point& point) const;
  /// The derivative of one component of the displacement at a point, by those at the landmarks.
  std::vector<double> jacobian_row(const Point& point, int component) const;

 private:
  Mat3 kernel(const Vec3& offset) const;

  KernelOptions options_;
  int dimension_;
  std::vector<Point> landmarks_;
  Point centre_;
  Form form_;
  /// The components that the kernel couples. If 1, they all share one system.
  int coupled_;
  Eigen::MatrixXd solution_;  ///< From displacements to weights.
};

}  // namespace voxwarp
