#include "optimisers/evolution.h"

#include <vnl/algo/vnl_symmetric_eigensystem.h>

#include <numbers>

#include "core/portable/sampling.h"

namespace voxwarp {
namespace {

/// By the method of Box and Muller.
double normal_draw(portable::Random4 bits) {
  constexpr double kUnit = 0x1p-32;
  return std::sqrt(-2 * std::log((bits.x + 1.0) * kUnit)) * std::cos(2 * std::numbers::pi * kUnit * bits.y);
}

}  // namespace

Evolution::Evolution(const DescentOptions& options, int parameters, std::uint32_t key)
    : options_(options),
      key_(key),
      population_(options.direct.population > 0 ? options.direct.population
                                                : 4 + static_cast<int>(3 * std::log(parameters))),
      count_(parameters),
      weights_(
          std::clamp(options.direct.parents > 0 ? options.direct.parents : population_ / 2, 1, population_)),
      sigma_(options.search.first_step),
      mean_(parameters, 0.0),
      sigma_path_(mean_),
      covariance_path_(mean_),
      covariance_(parameters, parameters, vnl_matrix_identity),
      axes_(covariance_),
      deviations_(parameters, 1.0) {
  const auto parents = static_cast<double>(weights_.size());
  for (unsigned rank = 0; rank < weights_.size(); ++rank) {
    const Recombination kind = options.direct.recombination;
    weights_[rank] = kind == Recombination::equal    ? 1
                     : kind == Recombination::linear ? parents - rank
                                                     : std::log((parents + 1) / (rank + 1));
  }
  weights_ /= weights_.sum();
  parents_ = 1 / weights_.squared_magnitude();
}

std::string Evolution::breed(const std::function<double(std::span<const double>)>& cost) {
  const DirectOptions& direct = options_.direct;
  std::vector<Child> children;
  for (int number = 0; number < population_; ++number) {
    Vector normal(mean_.size());
    for (unsigned i = 0; i < normal.size(); ++i)
      normal[i] = normal_draw(portable::random4(key_, generation_, number, i));
    const Vector step = axes_ * element_product(deviations_, normal);
    const Vector place = mean_ + sigma_ * step;
    children.push_back({cost({place.data_block(), place.size()}), normal, step});
  }
  std::stable_sort(children.begin(), children.end(),
                   [](const Child& a, const Child& b) { return a.value < b.value; });
  bests_.push_back(children.front().value);
  if (static_cast<double>(bests_.size()) > 10 + std::ceil(30 * count_ / population_)) bests_.pop_front();
  Vector normal(mean_.size(), 0.0);
  Vector step = normal;
  for (unsigned rank = 0; rank < weights_.size(); ++rank) {
    normal += weights_[rank] * children[rank].normal;
    step += weights_[rank] * children[rank].step;
  }
  mean_ += sigma_ * step;
  ++generation_;

  // Successive steps that are longer together than random ones would be ask for a larger sigma.
  const double rate = (parents_ + 2) / (count_ + parents_ + 3);
  const double damping = 1 + 2 * std::max(0.0, std::sqrt((parents_ - 1) / (count_ + 1)) - 1) + rate;
  sigma_path_ = (1 - rate) * sigma_path_ + std::sqrt(rate * (2 - rate) * parents_) * (axes_ * normal);
  const double length =
      sigma_path_.magnitude() / (std::sqrt(count_) * (1 - 1 / (4 * count_) + 1 / (21 * count_ * count_)));
  if (direct.adapts_covariance)
    adapt_covariance(
        children, step,
        length >= (1.5 + 1 / (count_ - 0.5)) * std::sqrt(1 - std::pow(1 - rate, 2 * generation_)));
  const double time = options_.gain_offset + generation_;
  sigma_ *= direct.decays ? std::pow((time - 1) / time, options_.gain_alpha)
                          : std::exp((length - 1) * rate / damping);
  sigma_ = std::max(std::min(sigma_, direct.largest_deviation / deviations_.max_value()),
                    direct.least_deviation / deviations_.min_value());
  return reason_to_stop();
}

void Evolution::adapt_covariance(const std::vector<Child>& ranked, const Vector& step, bool stalls) {
  constexpr double kLeastEigenvalue = 1e-10;  // Of the largest.
  const double path_rate = 4 / (count_ + 4);
  const double kept = path_rate * (2 - path_rate);
  const double rate =
      2 / std::pow(count_ + std::numbers::sqrt2, 2) / parents_ +
      (1 - 1 / parents_) * std::min(1.0, (2 * parents_ - 1) / (std::pow(count_ + 2, 2) + parents_));
  covariance_path_ = (1 - path_rate) * covariance_path_ + (stalls ? 0 : std::sqrt(kept * parents_)) * step;
  covariance_ *= 1 - rate + (stalls ? rate * kept / parents_ : 0);
  covariance_ += outer_product(rate / parents_ * covariance_path_, covariance_path_);
  for (unsigned rank = 0; rank < weights_.size(); ++rank)
    covariance_ +=
        outer_product(rate * (1 - 1 / parents_) * weights_[rank] * ranked[rank].step, ranked[rank].step);

  const int given = options_.direct.decomposition_period;
  if (generation_ % (given > 0 ? given : std::max(1, static_cast<int>(0.1 / rate / count_))) != 0) return;
  vnl_symmetric_eigensystem_compute(covariance_, axes_, deviations_);
  const double least = kLeastEigenvalue * deviations_.max_value();
  for (double& value : deviations_) value = std::sqrt(std::max(value, least));
}

std::string Evolution::reason_to_stop() const {
  constexpr std::size_t kLeastGenerations = 10;
  const double spread =
      sigma_ * std::sqrt(covariance_.get_diagonal().max_value()) / options_.search.first_step;
  if (!(spread > options_.direct.step_tolerance))
    return "the population has shrunk below PositionToleranceMin";
  if (spread > options_.direct.largest_growth) return "the population has grown beyond PositionToleranceMax";
  const auto extremes = std::minmax_element(bests_.begin(), bests_.end());
  const bool flat = bests_.size() > kLeastGenerations &&
                    *extremes.second - *extremes.first < options_.search.value_tolerance;
  return flat ? "the value changes by less than ValueTolerance" : "";
}

}  // namespace voxwarp
