// A job as a list of operations with their costs, worked out from image headers and options alone.
#pragma once

#include <functional>
#include <span>

#include "core/footprint.h"
#include "core/platform/memory.h"
#include "opencl/programs.h"
#include "registration/options.h"

namespace voxwarp {

struct Operation {
  std::string name;
  /// For a device with the given work-group size. Masks are taken to fill their grids.
  std::function<Footprint(int)> footprint;
  std::int64_t host_bytes = 0;  ///< The peak, input images included, if it runs on the CPU.
  double core_seconds = 0;      ///< A rough guess, for one core.
  double gpu_seconds = 0;       ///< A rough guess, for launches and transfers.
  /// Those that a device is sure to need for it. It starts to build them early.
  std::vector<opencl::ProgramVariant> programs;
};

struct PairGrids {
  Grid fixed;
  Grid moving;
  std::optional<Grid> fixed_mask;
  std::optional<Grid> moving_mask;
};

struct RegistrationOutline {
  std::vector<std::vector<Operation>> stages;  ///< One operation a level.
  /// The initial links and one for each stage, with the right sizes and no parameters.
  Chain shapes;

  std::vector<Operation> operations() const {
    std::vector<Operation> all;
    for (const std::vector<Operation>& levels : stages) all.insert(all.end(), levels.begin(), levels.end());
    return all;
  }
};

/// Throws InputError or SettingError if the options do not suit the images.
RegistrationOutline outline_registration(std::span<const PairGrids> pairs, const Chain& initial,
                                         std::span<const StageOptions> stages);

/// `held_bytes` is the host memory that stays in use meanwhile, input images included.
Operation outline_warp(const std::string& name, ResampleShape shape, std::int64_t held_bytes);

/// Throws InputError, with the figure, if an operation needs more than `available`.
void check_host_memory(std::span<const Operation> operations, std::int64_t available);

}  // namespace voxwarp
