#include "descent_loop.h"

namespace voxwarp {

void descend_in_batches(Metric& cost, Descent& descent, Iterate& iterate, int iterations, Detail detail,
                        Checkpoint& checkpoint,
                        const std::function<void(const std::vector<StepRecord>&, double)>& after) {
  constexpr double kBatchSeconds = 0.5;
  const int largest_batch = detail == Detail::rows_and_links ? 1 : portable::kRememberedSteps;
  for (int batch = 1; checkpoint.state.iteration < iterations;) {
    const int first = checkpoint.state.iteration;
    const int count = std::min(batch, iterations - first);
    const Stopwatch clock;
    for (int i = 0; i < count; ++i) {
      cost.enqueue();
      descent.enqueue();
    }
    Checkpoint next = iterate.read();
    const std::vector<StepRecord> records = descent.history(first, next.state.iteration);
    checkpoint = std::move(next);
    batch = static_cast<int>(std::clamp<double>(kBatchSeconds * count / clock.seconds(), 1, largest_batch));
    const auto& parameters = checkpoint.parameters;
    if (!std::all_of(parameters.begin(), parameters.end(), [](float value) { return std::isfinite(value); }))
      checkpoint.state.status = portable::kDiverged;
    after(records, clock.seconds());
  }
}

}  // namespace voxwarp
