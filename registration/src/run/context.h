// What every step of a run works with.
#pragma once

#include "run/dispatcher.h"

namespace voxwarp {

struct PresetFindings;

struct RunContext {
  RunContext(const EngineOptions& options, EngineObserver& observer, Timers& timers)
      : log(observer, timers), dispatcher(options, log) {}

  RunLog log;             ///< Takes what happened.
  Dispatcher dispatcher;  ///< Decides where each operation runs.
  /// What the verdict should know of the last registration, if that was a preset.
  std::shared_ptr<const PresetFindings> preset;
};

}  // namespace voxwarp
