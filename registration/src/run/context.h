// The two things that every step of a run works with.
#pragma once

#include "run/dispatcher.h"

namespace voxwarp {

struct RunContext {
  RunContext(const EngineOptions& options, EngineObserver& observer, Timers& timers)
      : log(observer, timers), dispatcher(options, log) {}

  RunLog log;             ///< Takes what happened.
  Dispatcher dispatcher;  ///< Decides where each operation runs.
};

}  // namespace voxwarp
