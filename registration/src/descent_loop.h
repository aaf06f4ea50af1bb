#pragma once

#include "registration/engine.h"

namespace voxwarp {

/// Queues iterations in batches, and brings `checkpoint` up to date after each. `after` then gets the batch's
/// records and its seconds. It must throw if the checkpoint's status is a failure.
void descend_in_batches(Metric& cost, Descent& descent, Iterate& iterate, int iterations, Detail detail,
                        Checkpoint& checkpoint,
                        const std::function<void(const std::vector<StepRecord>&, double)>& after);

}  // namespace voxwarp
