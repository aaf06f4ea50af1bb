// What a run really did.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/planner.h"
#include "opencl/opencl_backend.h"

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
  double gain_a = 0;             ///< As given or estimated.
};

struct StageSummary {
  std::vector<LevelSummary> levels;
  double seconds = 0;
};

/// A change of course, and why.
struct Setback {
  std::string operation;
  std::string reason;
};

struct Summary {
  std::optional<opencl::DeviceInfo> device;  ///< The one that was chosen, even if it failed later.
  std::string device_reason;
  opencl::DeviceCounts device_counts;
  std::string instruction_set;
  int threads = 1;
  std::vector<StageSummary> stages;
  std::vector<Placed> outputs;
  std::vector<Setback> fallbacks;    ///< Moves from OpenCL to the CPU.
  std::vector<Setback> budget_cuts;  ///< Allocations that failed and were planned again.
  std::vector<std::string> warnings;
};

}  // namespace voxwarp
