// What a run reports as it goes. The summary only grows: nothing that was recorded can be taken back.
#pragma once

#include "registration/engine.h"

namespace voxwarp {

class RunLog {
 public:
  RunLog(EngineObserver& observer, Timers& timers) : observer_(&observer), timers_(&timers) {}

  EngineObserver& observer() { return *observer_; }
  Timers& timers() { return *timers_; }
  /// Without what the dispatcher knows of devices.
  const Summary& summary() const { return summary_; }

  /// Passes each different text on once.
  void warn(const std::string& text);
  void note(std::string_view text) { summary_.notes.emplace_back(text); }
  void add_stage(StageSummary stage) { summary_.stages.push_back(std::move(stage)); }
  /// The frames of a series share an entry, for as long as they are made in the same place.
  void add_output(const Placed& placed);
  /// The frames of a series share an entry.
  void add_residual(const InverseResidual& residual);
  void add_fallback(const Setback& setback);
  void add_budget_cut(Setback setback) { summary_.budget_cuts.push_back(std::move(setback)); }
  void set_smoothness(double smoothness) { summary_.smoothness = smoothness; }
  void set_judgement(Judgement judgement) { summary_.judgement = std::move(judgement); }

 private:
  EngineObserver* observer_;
  Timers* timers_;
  Summary summary_;
};

}  // namespace voxwarp
