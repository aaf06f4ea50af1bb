#include "optimisers/direct_search.h"

#include <vnl/algo/vnl_amoeba.h>
#include <vnl/algo/vnl_powell.h>

#include "optimisers/evolution.h"

namespace voxwarp {
namespace {

/// Stands for a place that has no value. Line searches can still fit parabolas through it.
constexpr double kNoValue = 1e60;

class VnlCost : public vnl_cost_function {
 public:
  VnlCost(std::size_t count, std::function<double(std::span<const double>)> value)
      : vnl_cost_function(static_cast<int>(count)), value_(std::move(value)) {}
  double f(const vnl_vector<double>& position) override {
    return value_({position.data_block(), position.size()});
  }

 private:
  std::function<double(std::span<const double>)> value_;
};

class ObservedPowell : public vnl_powell {
 public:
  ObservedPowell(VnlCost& cost, std::function<void()> swept) : vnl_powell(&cost), swept_(std::move(swept)) {}

 private:
  bool report_iter() override {
    swept_();
    return false;
  }

  std::function<void()> swept_;
};

}  // namespace

DirectSearch::DirectSearch(const DescentOptions& options, std::span<const double> start,
                           std::span<const double> inverse_scales, std::uint32_t key)
    : options_(options), key_(key), start_(start.begin(), start.end()), change_(start.size()) {
  for (std::size_t i = 0; i < start.size(); ++i) {
    const double inverse_scale = inverse_scales.empty() ? 1 : inverse_scales[i];
    if (inverse_scale == 0) continue;
    free_.push_back(i);
    // In elastix, Powell and Simplex multiply a parameter by its scale, and all others by the root of that.
    unit_.push_back(options.kind == OptimizerKind::evolution ? std::sqrt(inverse_scale) : inverse_scale);
  }
}

double DirectSearch::evaluate(std::span<const double> position, std::uint32_t draw, bool settles) {
  if (evaluations_ < values_.size()) return values_[evaluations_++];
  std::vector<double> change(start_.size());
  for (std::size_t i = 0; i < free_.size(); ++i) change[free_[i]] = position[i] * unit_[i];
  Trial trial = (*objective_)(change, draw, settles);
  values_.push_back(std::min(trial.value, kNoValue));
  if (settles || trial.value < here_.value) {
    here_ = std::move(trial);
    change_ = std::move(change);
  }
  return values_[evaluations_++];
}

void DirectSearch::end_iteration(double step) {
  if (++iterations_ > told_) {
    told_ = iterations_;
    (*iterated_)({{static_cast<float>(here_.value), 0, static_cast<float>(step), 0}, here_.terms});
  }
  if (iterations_ >= options_.iterations) throw Exhausted();
}

void DirectSearch::run(const Objective& objective, const std::function<void(const StepRecord&)>& iterated) {
  objective_ = &objective;
  iterated_ = &iterated;
  evaluations_ = 0;
  iterations_ = 0;
  evaluate(std::vector<double>(free_.size()), 0, true);
  try {
    if (free_.empty()) {
      stop_reason_ = "no parameter may move";
    } else if (options_.kind == OptimizerKind::powell) {
      run_powell();
    } else {
      options_.kind == OptimizerKind::simplex ? run_simplex() : run_evolution();
    }
  } catch (const Exhausted&) {
    stop_reason_.clear();
  }
}

/// An iteration is a line search along each direction.
void DirectSearch::run_powell() {
  VnlCost cost(free_.size(), [&](std::span<const double> position) { return evaluate(position, 0, false); });
  ObservedPowell powell(cost, [&] { end_iteration(options_.search.first_step); });
  powell.set_initial_step(options_.search.first_step);
  powell.set_linmin_xtol(options_.direct.step_tolerance);
  powell.set_f_tolerance(options_.search.value_tolerance);
  vnl_vector<double> position(free_.size(), 0.0);
  powell.minimize(position);
  end_iteration(options_.search.first_step);
  stop_reason_ = "the value changes by less than ValueTolerance";
}

/// An iteration is an evaluation, after those of the first simplex.
void DirectSearch::run_simplex() {
  constexpr double kShare = 0.05;
  constexpr double kLeastSide = 0.00025;
  const DirectOptions& direct = options_.direct;
  VnlCost cost(free_.size(), [&](std::span<const double> position) {
    const double value = evaluate(position, 0, false);
    if (evaluations_ > free_.size() + 2) end_iteration(0);
    return value;
  });
  vnl_vector<double> sides(free_.size());
  for (unsigned i = 0; i < free_.size(); ++i) {
    const double scaled = start_[free_[i]] / unit_[i];
    sides[i] = direct.automatic_simplex ? (std::abs(scaled) > kLeastSide ? kShare * scaled : kLeastSide)
               : free_[i] < direct.simplex.size() ? direct.simplex[free_[i]]
                                                  : 1;
  }
  vnl_amoeba simplex(cost);
  simplex.set_max_iterations(options_.iterations);
  simplex.set_x_tolerance(direct.step_tolerance);
  simplex.set_f_tolerance(options_.search.value_tolerance);
  vnl_vector<double> position(free_.size(), 0.0);
  simplex.minimize(position, sides);
  stop_reason_ = "the simplex has shrunk to a point, within ValueTolerance";
}

/// An iteration is a generation, and ends at its mean.
void DirectSearch::run_evolution() {
  Evolution evolution(options_, static_cast<int>(free_.size()), key_);
  std::string reason;
  while (reason.empty()) {
    const std::uint32_t draw = options_.new_samples ? iterations_ : 0;
    reason =
        evolution.breed([&](std::span<const double> position) { return evaluate(position, draw, false); });
    evaluate(evolution.mean(), draw, true);
    end_iteration(evolution.sigma());
  }
  stop_reason_ = reason;
}

}  // namespace voxwarp
