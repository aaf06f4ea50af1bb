#pragma once

#include "optimisers/step_size.h"

namespace voxwarp {

/// The diagonal preconditioner of Qiao et al. (2019): for each parameter, the gain at which `gradient` would
/// move the points under it by about the longest step.
std::vector<double> estimate_preconditioner(const StepProblem& problem, const std::vector<double>& gradient);

}  // namespace voxwarp
