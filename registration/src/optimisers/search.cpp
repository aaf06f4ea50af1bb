#include "optimisers/search.h"

#include "optimisers/line_search.h"

namespace voxwarp {
namespace {

Eigen::Map<const Eigen::VectorXd> as_vector(std::span<const double> values) {
  return {values.data(), std::ssize(values)};
}

}  // namespace

Search::Search(const DescentOptions& options, std::span<const double> start,
               std::span<const double> inverse_scales)
    : options_(options),
      unit_(inverse_scales.empty() ? Vector(Vector::Ones(std::ssize(start)))
                                   : as_vector(inverse_scales).cwiseSqrt()),
      start_((unit_.array() > 0).select(as_vector(start).cwiseQuotient(unit_), 0)),
      position_(Vector::Zero(unit_.size())),
      step_(options.search.first_step) {}

std::vector<double> Search::change() const {
  const Vector unscaled = position_.cwiseProduct(unit_);
  return {unscaled.begin(), unscaled.end()};
}

Trial Search::evaluate(const Objective& objective, const Vector& position, bool needed) const {
  const Vector unscaled = position.cwiseProduct(unit_);
  return objective(std::span(unscaled.data(), unscaled.size()), draw_, needed);
}

Search::Vector Search::scaled_gradient(const Trial& trial) const {
  return as_vector(trial.gradient).cwiseProduct(unit_);
}

StepRecord Search::record(double step) const {
  return {{static_cast<float>(here_.value), 0, static_cast<float>(step),
           static_cast<float>(scaled_gradient(here_).norm())},
          here_.terms};
}

std::optional<StepRecord> Search::step(const Objective& objective) {
  if (!evaluated_) here_ = evaluate(objective, position_, true);
  evaluated_ = true;
  return options_.kind == OptimizerKind::regular_step ? take_regular_step() : follow_line(objective);
}

std::optional<StepRecord> Search::take_regular_step() {
  const SearchOptions& search = options_.search;
  const Vector gradient = scaled_gradient(here_);
  const Vector direction = gradient.cwiseProduct(unit_);  // Its length is measured in unscaled parameters.
  const double length = direction.norm();
  if (last_direction_.size() > 0 && direction.dot(last_direction_) < 0) step_ *= search.relaxation;
  if (length < search.gradient_tolerance || length == 0) {
    stop_reason_ = "the gradient is below MinimumGradientMagnitude";
  } else if (step_ < search.least_step) {
    stop_reason_ = "the step is below MinimumStepLength";
  }
  if (!stop_reason_.empty()) return std::nullopt;
  position_ -= step_ / length * gradient;
  last_direction_ = direction;
  evaluated_ = false;
  return record(step_);
}

/// The two-loop recursion of Nocedal (1980).
Search::Vector Search::quasi_newton_direction(const Vector& gradient) const {
  if (corrections_.empty()) return -gradient.normalized();
  Vector direction = -gradient;
  std::vector<double> along;
  for (const Correction& c : corrections_) {
    along.push_back(c.step.dot(direction) / c.step.dot(c.gradient_change));
    direction -= along.back() * c.gradient_change;
  }
  const Correction& newest = corrections_.front();
  direction *= newest.step.dot(newest.gradient_change) / newest.gradient_change.squaredNorm();
  for (std::size_t i = corrections_.size(); i-- > 0;) {
    const Correction& c = corrections_[i];
    direction += (along[i] - c.gradient_change.dot(direction) / c.step.dot(c.gradient_change)) * c.step;
  }
  return direction;
}

Search::Vector Search::conjugate_direction(const Vector& gradient) const {
  if (last_direction_.size() == 0) return -gradient;
  const Vector difference = gradient - last_gradient_;
  const double dai_yuan = gradient.squaredNorm() / last_direction_.dot(difference);
  const double hestenes_stiefel = gradient.dot(difference) / last_direction_.dot(difference);
  double beta = 0;
  switch (options_.search.conjugation) {
    case Conjugation::steepest: break;
    case Conjugation::fletcher_reeves: beta = gradient.squaredNorm() / last_gradient_.squaredNorm(); break;
    case Conjugation::polak_ribiere: beta = gradient.dot(difference) / last_gradient_.squaredNorm(); break;
    case Conjugation::dai_yuan: beta = dai_yuan; break;
    case Conjugation::hestenes_stiefel: beta = hestenes_stiefel; break;
    case Conjugation::hybrid: beta = std::max(0.0, std::min(dai_yuan, hestenes_stiefel)); break;
  }
  return (std::isfinite(beta) ? beta : 0) * last_direction_ - gradient;
}

std::optional<StepRecord> Search::follow_line(const Objective& objective) {
  constexpr int kMostFlatIterations = 10;
  const SearchOptions& search = options_.search;
  const bool quasi_newton = options_.kind == OptimizerKind::lbfgs;
  const Vector gradient = scaled_gradient(here_);
  if (gradient.norm() / std::max(1.0, (start_ + position_).norm()) <= search.gradient_tolerance) {
    stop_reason_ = "the gradient is below GradientMagnitudeTolerance";
    return std::nullopt;
  }
  const Vector direction = quasi_newton ? quasi_newton_direction(gradient) : conjugate_direction(gradient);
  Trial trial = here_;
  double tried = 0;
  const LineResult line =
      search_line(search, {0, here_.value, gradient.dot(direction)}, step_, [&](double step) {
        trial = evaluate(objective, position_ + step * direction, false);
        tried = step;
        return LinePoint{step, trial.value,
                         std::isfinite(trial.value) ? scaled_gradient(trial).dot(direction) : 0};
      });
  if (line.step != tried)
    trial = line.step == 0 ? here_ : evaluate(objective, position_ + line.step * direction, true);

  // Nothing from here on can throw.
  const double before = std::exchange(here_, std::move(trial)).value;
  position_ += line.step * direction;
  if (options_.new_samples) {
    ++draw_;
    evaluated_ = false;
  }
  if (!quasi_newton) {
    last_gradient_ = gradient;
    last_direction_ = line.step > 0 ? direction : Vector();
    if (line.step > 0) step_ = line.step;
    const bool flat = 2 * std::abs(here_.value - before) <=
                      search.value_tolerance * (std::abs(here_.value) + std::abs(before));
    flat_iterations_ = flat ? flat_iterations_ + 1 : 0;
    if (flat_iterations_ > kMostFlatIterations)
      stop_reason_ = "the value changes by less than ValueTolerance";
  } else if (line.step == 0) {
    stop_reason_ = "the line search found no lower value";
  } else if (search.memory > 0) {
    corrections_.push_front({line.step * direction, scaled_gradient(here_) - gradient});
    if (!(corrections_.front().step.dot(corrections_.front().gradient_change) > 0))
      stop_reason_ = "the cost does not curve upward along the step";
    if (std::ssize(corrections_) > search.memory) corrections_.pop_back();
  }
  if (!line.wolfe && search.needs_wolfe) stop_reason_ = "the line search did not meet the Wolfe conditions";
  return record(line.step);
}

}  // namespace voxwarp
