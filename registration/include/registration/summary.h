// What a run really did.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/planner.h"
#include "opencl/opencl_backend.h"
#include "registration/verdict.h"

namespace voxwarp {

/// Where one operation finished.
struct Placed {
  std::string operation;
  bool on_device = false;
  /// Meaningful if the operation was planned for a device, whether or not it stayed there.
  std::optional<Plan> plan;
};

struct LevelSummary {
  Placed placed;
  int iterations = 0;
  std::optional<double> metric;  ///< At the last iteration, on its samples.
  double gain_a = 0;             ///< As given or estimated; 0 for a search.
  std::string stop_reason;
  std::vector<float> curve;  ///< The metric at each iteration.
  /// The whole chain as it was a quarter of the iterations before the end. Only a stage's last level has it,
  /// and none that stopped early.
  std::shared_ptr<const Chain> late;
};

struct StageSummary {
  std::vector<LevelSummary> levels;
  double seconds = 0;
  std::string name;       ///< What a preset did here. Empty for a parameter file.
  bool left_out = false;  ///< It ran, but its transform is not part of the result.
};

/// A change of course, and why.
struct Setback {
  std::string operation;
  std::string reason;
};

/// How far the chain sends an inverse's answers from where they should go.
struct InverseResidual {
  std::string output;
  std::int64_t points = 0;  ///< Those measured: all of a list, or a regular subset of a grid.
  double mean_mm = 0, largest_mm = 0;
  std::int64_t unreached = 0;  ///< Those that nothing maps to.
};

struct Summary {
  std::optional<opencl::DeviceInfo> device;  ///< The one that was chosen, even if it failed later.
  std::string device_reason;
  opencl::DeviceCounts device_counts;
  std::string instruction_set;
  int threads = 1;
  std::vector<StageSummary> stages;
  std::vector<Placed> outputs;
  std::vector<InverseResidual> residuals;
  std::vector<Setback> fallbacks;    ///< Moves from OpenCL to the CPU.
  std::vector<Setback> budget_cuts;  ///< Allocations that failed and were planned again.
  std::vector<std::string> warnings;
  std::vector<std::string> notes;  ///< What a preset decided, in whole sentences for the user.
  /// The PresetOptions::smoothness that repeats this result. Empty if there was no deformation.
  std::optional<double> smoothness;
  std::optional<Judgement> judgement;
};

}  // namespace voxwarp
