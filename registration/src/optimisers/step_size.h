// The gain and sigmoid of gradient descent: as stated, or estimated as elastix does.
#pragma once

#include <functional>

#include "core/backend.h"
#include "core/series.h"
#include "registration/options.h"

namespace voxwarp {

/// The rule that the options state. Estimation overwrites part of it.
portable::DescentRule stated_rule(const DescentOptions& options);

struct StepProblem {
  const DescentOptions& options;
  const Link& link;
  std::span<const double> inverse_scales;  ///< Empty for all ones.
  std::vector<Point> inputs;               ///< Where the link's Jacobian is measured.
  double max_step_mm;
  std::uint32_t key;
  /// The gradient after a change of the parameters, on the metric's own samples: a new set for each number.
  std::function<std::vector<double>(const std::vector<double>& change, std::uint32_t number)> sampled;
  /// The same on a dense grid. Empty unless the metric's own samples are random and new at each iteration.
  std::function<std::vector<double>(const std::vector<double>& change)> exact;
  /// For a stack, `link` and its scales are those of one knot, and the inputs are visited at each of
  /// `time_points`.
  std::size_t knots = 1;
  std::vector<KnotMix> time_points{KnotMix{{0}, {1}}};

  std::size_t parameter_count() const { return knots * link.parameters().size(); }
};

void estimate_step_size(const StepProblem& problem, portable::DescentRule& rule);

/// The share of a sampled gradient's square that is not noise, with its components weighted by
/// `preconditioner` or, if that is empty, by the inverse scales.
double measure_signal_share(const StepProblem& problem, std::span<const double> preconditioner);

}  // namespace voxwarp
