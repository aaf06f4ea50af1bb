#pragma once

#include "run/context.h"

namespace voxwarp {

struct StageResult {
  Link link;
  StageSummary summary;  ///< For the caller to record, once it knows whether the link stays.
};

/// Optimises the link that comes after `initial`, from the coarsest level to the finest.
StageResult run_stage(const StageOptions& stage, int number, std::span<const ImagePair> pairs,
                      const Chain& initial, RunContext& context);

}  // namespace voxwarp
