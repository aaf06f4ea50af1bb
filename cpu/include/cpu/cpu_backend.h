#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/backend.h"

namespace voxwarp::cpu {

/// The instruction sets that this build holds and this processor runs, best first.
std::vector<std::string> instruction_sets();

/// Uses the best instruction set, or the one named. Digits repeat for one instruction set, not across them.
std::unique_ptr<Backend> make_backend(const std::string& instruction_set = "");

/// Gives the outcome and the gradient at some resident parameters.
using MetricFunction = std::function<Evaluation(std::span<const float>)>;
/// A metric that this back end can sum and descend, wherever the function does its work.
std::unique_ptr<Metric> metric_of(MetricFunction function, Iterate& at);

/// Applies a filter that keeps the size, over the image itself.
void filter_over(Image& image, const Filter& filter);

}  // namespace voxwarp::cpu
