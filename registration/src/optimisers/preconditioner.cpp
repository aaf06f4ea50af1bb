#include "optimisers/preconditioner.h"

#include <cmath>

#include "optimisers/link_jacobian.h"

namespace voxwarp {
namespace {

/// With more parameters than this, a transform counts as local.
constexpr std::size_t kMostGlobalParameters = 13;

/// What the other parameters would move a point by, trusting most those whose columns are about as large.
std::optional<double> likely_reach(const std::vector<JacobianColumn>& columns, const JacobianColumn& own,
                                   const std::vector<double>& gradient) {
  const auto gap = [&](const JacobianColumn& other) {
    return std::abs(other.slope.lpNorm<1>() - own.slope.lpNorm<1>());
  };
  double least = HUGE_VAL;
  double most = 0;
  for (const JacobianColumn& other : columns) {
    if (gap(other) > 0) least = std::min(least, gap(other));
    most = std::max(most, gap(other));
  }
  const double width = most > 0 ? least / most : 1e-9;
  double sum = 0;
  double weights = 0;
  for (const JacobianColumn& other : columns) {
    if (&other == &own) continue;
    const double weight = std::exp(-gap(other) * gap(other) / (2 * width * width));
    sum += weight * other.slope.lpNorm<1>() * std::abs(gradient[other.parameter]);
    weights += weight;
  }
  return weights > 0 ? std::optional(sum / weights) : std::nullopt;
}

}  // namespace

std::vector<double> estimate_preconditioner(const StepProblem& problem, const std::vector<double>& gradient) {
  const PreconditionerOptions& options = problem.options.preconditioner;
  const bool local = gradient.size() > kMostGlobalParameters;
  const LinkJacobian jacobian(problem.link);
  std::vector<Vec3> moments(gradient.size(), Vec3::Zero());  // The sums of 1, d and d^2.
  std::vector<JacobianColumn> columns;
  for (const Point& input : problem.inputs) {
    jacobian.at(input, columns);
    Vec3 moved = Vec3::Zero();
    for (const JacobianColumn& column : columns) moved += column.slope * gradient[column.parameter];
    const double whole = moved.norm();
    for (const JacobianColumn& column : columns) {
      const double own = column.slope.lpNorm<1>() * std::abs(gradient[column.parameter]);
      const double others = local ? whole : likely_reach(columns, column, gradient).value_or(own);
      const double reach = options.kappa * own + (1 - options.kappa) * others;
      moments[column.parameter] += Vec3(1, reach, reach * reach);
    }
  }

  std::vector<double> reaches;
  reaches.reserve(moments.size());
  for (const Vec3& sums : moments) {
    const Vec3 means = sums / std::max(1.0, sums[0]);
    reaches.push_back(means[1] + 2 * std::sqrt(std::max(0.0, means[2] - means[1] * means[1])));
  }
  const double floor =
      local ? *std::max_element(reaches.begin(), reaches.end()) / options.condition_number : 0;
  for (double& reach : reaches)
    reach = std::max(reach, floor) > 0 ? problem.max_step_mm / std::max(reach, floor) : 0;
  return reaches;
}

}  // namespace voxwarp
