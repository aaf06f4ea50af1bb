// What the step-size estimate needs to know of J = dT/d(parameters), whose columns are divided by the square
// roots of the scales. This is geometry alone, so it is worked out on the host for every back end.
#pragma once

#include <span>

#include "core/transform.h"

namespace voxwarp {

/// With Cov the mean of J'J and Q = J Cov J', after Klein et al. (2009). Norms are Frobenius norms.
struct JacobianStatistics {
  double max_jj = 0;      ///< The largest |J|^2 + 2 sqrt(2) |J J'|.
  double trace = 0;       ///< Of Cov.
  double square_sum = 0;  ///< |Cov|^2.
  double max_jcj = 0;     ///< The largest trace Q + 2 sqrt(2) |Q|.
};

/// `inverse_scales` may be empty. Without `covariance`, only max_jj is filled in.
JacobianStatistics jacobian_statistics(const Link& link, std::span<const double> inverse_scales,
                                       const std::vector<Point>& inputs, bool covariance);

/// How far each point moves, to first order, when the parameters change by `change`.
std::vector<double> displacements(const Link& link, const std::vector<double>& change,
                                  const std::vector<Point>& inputs);

}  // namespace voxwarp
