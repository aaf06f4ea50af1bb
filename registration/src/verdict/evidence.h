#pragma once

#include "preset/findings.h"
#include "registration/engine.h"

namespace voxwarp {

/// What is known of a run besides its result.
struct RunRecord {
  const Chain* late = nullptr;  ///< LevelSummary::late of its last level.
  const PresetFindings* preset = nullptr;
  EngineObserver* observer = nullptr;  ///< May stop the work.
};

/// Measures the `result` of a run from `initial`.
Evidence gather_evidence(const ImagePair& images, const Chain& initial, const Chain& result,
                         const RunRecord& run = {});

}  // namespace voxwarp
