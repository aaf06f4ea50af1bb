#include "run/run_log.h"

#include <fmt/core.h>

namespace voxwarp {

void RunLog::warn(const std::string& text) {
  std::vector<std::string>& warnings = summary_.warnings;
  if (std::find(warnings.begin(), warnings.end(), text) != warnings.end()) return;
  warnings.push_back(text);
  observer_->warning(text);
}

void RunLog::add_output(const Placed& placed) {
  std::vector<Placed>& outputs = summary_.outputs;
  if (outputs.empty() || outputs.back().operation != placed.operation ||
      outputs.back().on_device != placed.on_device)
    outputs.push_back(placed);
}

void RunLog::add_residual(const InverseResidual& residual) {
  std::vector<InverseResidual>& all = summary_.residuals;
  if (all.empty() || all.back().output != residual.output) all.push_back({residual.output});
  InverseResidual& sum = all.back();
  sum.points += residual.points;
  sum.unreached += residual.unreached;
  sum.largest_mm = std::max(sum.largest_mm, residual.largest_mm);
  sum.mean_mm += (residual.mean_mm - sum.mean_mm) * static_cast<double>(residual.points) /
                 static_cast<double>(std::max<std::int64_t>(sum.points, 1));
}

void RunLog::add_fallback(const Setback& setback) {
  std::vector<Setback>& earlier = summary_.fallbacks;
  // Each frame of a series has the same to say.
  if (!earlier.empty() && earlier.back().operation == setback.operation &&
      earlier.back().reason == setback.reason)
    return;
  earlier.push_back(setback);
  observer_->warning(fmt::format("{} runs on the CPU: {}", setback.operation, setback.reason));
}

}  // namespace voxwarp
