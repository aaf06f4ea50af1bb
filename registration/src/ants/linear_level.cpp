#include "ants/linear_level.h"

namespace voxwarp::ants {
namespace {

using Parameters = Eigen::VectorXd;

/// The metrics of a level, as functions of a link's parameters.
class LinearObjective {
 public:
  LinearObjective(Workspace& space, const LinearLink& start)
      : level_(space.level),
        link_(start),
        first_(space.algebra->scratch(3)),
        second_(space.algebra->scratch(3)) {
    for (std::size_t number = 0; number < level_.pairs.size(); ++number)
      comparisons_.emplace_back(space, number);
  }

  const LinearLink& link_at(const Parameters& parameters) {
    link_.parameters.assign(parameters.begin(), parameters.end());
    return link_;
  }

  double value(const Parameters& parameters) {
    return comparisons_.front().value(link_at(parameters).affine(), *first_, *second_);
  }

  /// Returns the first metric's value. Each metric counts by its weight alone, whatever its gradient's
  /// length.
  double value_and_descent(const Parameters& parameters, Parameters& descent) {
    const LinearLink& link = link_at(parameters);
    descent.setZero(parameters.size());
    double first_value = 0, lengths = 0, weights = 0;
    for (std::size_t number = 0; number < comparisons_.size(); ++number) {
      const Comparison::Slope slope = comparisons_[number].slope(link.affine(), *first_, *second_);
      if (number == 0) first_value = slope.value;
      Parameters own(parameters.size());
      for (int k = 0; k < own.size(); ++k) {
        const Affine change = link.derivative(k) * Affine{Mat3::Identity(), -link.centre.mm};
        own[k] =
            change.matrix.cwiseProduct(slope.descent.matrix).sum() + change.offset.dot(slope.descent.offset);
      }
      const double weight = level_.stage.metrics[number].weight;
      descent += weight * own.normalized();
      lengths += own.norm();
      weights += weight;
    }
    descent *= lengths / static_cast<double>(comparisons_.size()) / weights;
    return first_value;
  }

  /// The farthest that a change of the parameters moves a corner of the level's grid in the moving image.
  double largest_shift(const Parameters& parameters, const Parameters& change) {
    const Affine before = level_.earlier.linear * link_at(parameters).affine();
    const Affine after = level_.earlier.linear * link_at(parameters + change).affine();
    const Grid& grid = level_.grid.voxels;
    const Affine to_shift =
        Affine{after.matrix - before.matrix, after.offset - before.offset} * grid.index_to_point();
    double largest = 0;
    for (int corner = 0; corner < 1 << grid.dimension; ++corner) {
      Index3 voxel{};
      for (int axis = 0; axis < 3; ++axis) voxel[axis] = (corner >> axis & 1) * (grid.size[axis] - 1);
      largest = std::max(largest, to_shift(to_vector(voxel)).norm());
    }
    return largest;
  }

  /// The same to first order.
  double shift_rate(const Parameters& parameters, const Parameters& direction) {
    const double longest = direction.cwiseAbs().maxCoeff();
    if (!(longest > 0)) return 0;
    return largest_shift(parameters, direction * (kSmallChange / longest)) * longest / kSmallChange;
  }

  /// The restriction of each parameter, over the square of how far it moves the corners.
  Parameters preconditioner(const Parameters& parameters) {
    const std::vector<double>& restriction = level_.stage.restriction;
    Parameters factors(parameters.size());
    for (int k = 0; k < factors.size(); ++k) {
      const double rate = shift_rate(parameters, Parameters::Unit(factors.size(), k));
      factors[k] = rate > 1e-12 ? (restriction.empty() ? 1 : restriction[k]) / (rate * rate) : 0;
    }
    return factors;
  }

 private:
  static constexpr double kSmallChange = 0.01;

  const Level& level_;
  LinearLink link_;
  LayersPtr first_, second_;
  std::vector<Comparison> comparisons_;
};

/// Searches from 0 to twice `guess` for the length of a step. Gives 0 if the best is shorter than
/// `resolution`.
double golden_section(const std::function<double(double)>& value_at, double guess, double resolution) {
  constexpr int kMostRounds = 21;
  constexpr double kGoldenShare = 0.3819660112501051, kTolerance = 0.2;
  double lower = 0, inner = guess, upper = 2 * guess;
  std::optional<double> inner_value;
  for (int round = 0; round < kMostRounds; ++round) {
    if (upper < resolution) return 0;
    const bool goes_up = upper - inner > inner - lower;
    const double probe = inner + kGoldenShare * ((goes_up ? upper : lower) - inner);
    if (upper - lower < kTolerance * (inner + probe)) break;
    const double value = value_at(probe);
    if (!inner_value) inner_value = value_at(inner);
    // If the images overlap at neither length, the way back to where they do is the shorter one.
    if (value < *inner_value || (!goes_up && !std::isfinite(*inner_value))) {
      (goes_up ? lower : upper) = inner;
      inner = probe;
      inner_value = value;
    } else {
      (goes_up ? upper : lower) = probe;
    }
  }
  return (lower + upper) / 2;
}

}  // namespace

Footprint linear_footprint(const LevelSizes& sizes) {
  Footprint footprint{sizes.comparison_buffers()};
  footprint.fixed.add(3 * product(sizes.layer_size()) * kFloatBytes, 3);  // One is the filters' spare.
  return footprint;
}

LinearLink optimise_linear(Workspace& space, const LinearLink& start, LevelProgress& progress) {
  constexpr double kLargestMomentum = 5;
  // Over a shorter step than this, the rounding of positions and sums can outweigh the metric's change.
  constexpr double kResolvedVoxels = 1e-3;
  const Level& level = space.level;
  const double resolved_mm = kResolvedVoxels * level.fixed_grid.spacing.head(space.dimension).minCoeff();
  LinearObjective objective(space, start);
  Parameters parameters = Eigen::Map<const Parameters>(start.parameters.data(), std::ssize(start.parameters));
  const Parameters preconditioner = objective.preconditioner(parameters);
  Parameters best = parameters, descent, last_descent, direction;
  double lowest = std::numeric_limits<double>::infinity(), value = 0, length = 0;
  // After a search that finds no step, the value and the gradient are known. The next search follows the
  // gradient itself, and if that finds none either, every later one would be the same.
  int failed_searches = 0;
  for (int iteration = 0; iteration < level.iterations(); ++iteration) {
    if (failed_searches == 0) {
      value = objective.value_and_descent(parameters, descent);
      descent = descent.cwiseProduct(preconditioner);
    }
    if (progress.converges(value)) break;
    // Polak and Ribiere's rule, which starts afresh where it is negative or very large.
    const double momentum =
        iteration > 0 ? descent.dot(descent - last_descent) / last_descent.squaredNorm() : 0;
    direction =
        momentum > 0 && momentum <= kLargestMomentum ? Parameters(descent + momentum * direction) : descent;
    last_descent = descent;
    const double rate = objective.shift_rate(parameters, direction);
    if (failed_searches < 2 && rate > 0 && level.stage.step > 0) {
      const double guess = std::max(iteration == 0 ? level.stage.step / rate : length, resolved_mm / rate);
      length = golden_section([&](double tried) { return objective.value(parameters + tried * direction); },
                              guess, resolved_mm / rate);
    } else {
      length = 0;
    }
    failed_searches = length > 0 ? 0 : failed_searches + 1;
    parameters += length * direction;
    if (value < lowest) best = parameters;
    lowest = std::min(lowest, value);
    progress.report(length * rate);
  }
  return objective.link_at(best);
}

}  // namespace voxwarp::ants
