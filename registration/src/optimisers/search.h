// The optimisers that look at each evaluation before they choose the next: regular steps, L-BFGS and
// conjugate gradients. They decide on the host, and their evaluations run on any back end.
#pragma once

#include <deque>
#include <functional>

#include "core/backend.h"
#include "registration/options.h"

namespace voxwarp {

struct Trial {
  double value = std::numeric_limits<double>::infinity();
  std::vector<double> gradient;
  float valid_share = 1;
  std::vector<portable::Outcome> terms;
};

/// The cost after a change of the parameters, on the set of samples `draw`. Where there is none it throws if
/// `needed`, and else gives an infinite value.
using Objective = std::function<Trial(std::span<const double> change, std::uint32_t draw, bool needed)>;

class Search {
 public:
  /// `inverse_scales` is empty for all ones.
  Search(const DescentOptions& options, std::span<const double> start,
         std::span<const double> inverse_scales);

  /// One iteration, or none if it stops instead. If `objective` throws, the step can be taken again.
  std::optional<StepRecord> step(const Objective& objective);

  std::vector<double> change() const;
  const Trial& last_trial() const { return here_; }
  /// Empty for as long as it can go on.
  const std::string& stop_reason() const { return stop_reason_; }

 private:
  using Vector = Eigen::VectorXd;
  struct Correction {
    Vector step, gradient_change;
  };

  Trial evaluate(const Objective& objective, const Vector& position, bool needed) const;
  Vector scaled_gradient(const Trial& trial) const;
  StepRecord record(double step) const;
  std::optional<StepRecord> take_regular_step();
  std::optional<StepRecord> follow_line(const Objective& objective);
  Vector quasi_newton_direction(const Vector& gradient) const;
  Vector conjugate_direction(const Vector& gradient) const;

  const DescentOptions& options_;
  Vector unit_;      ///< What 1 in scaled space is for each parameter.
  Vector start_;     ///< In scaled space, as is all that follows.
  Vector position_;  ///< From the start.
  Trial here_;
  bool evaluated_ = false;  ///< Whether `here_` belongs to this position and these samples.
  std::uint32_t draw_ = 0;
  double step_;
  Vector last_gradient_, last_direction_;
  std::deque<Correction> corrections_;  ///< The newest first.
  int flat_iterations_ = 0;
  std::string stop_reason_;
};

}  // namespace voxwarp
