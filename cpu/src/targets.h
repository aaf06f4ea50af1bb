// The instruction sets that kernels are compiled for. It must come before any header of Highway.
#pragma once

// The kernels need vectors of a size known at compile time, and of at least four floats. They are written
// for at most eight: gathering voxels dominates, and that gains nothing from AVX-512.
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_AVX3 | HWY_AVX3_DL | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#define HWY_BROKEN_EMU128 0  // Highway avoids it for a g++ fault in 16-bit multiplication, which is not used.

#include <hwy/targets.h>

#include <string>

#include "core/error.h"

namespace voxwarp::cpu {

/// The place of an instruction set in Highway's dispatch tables. An empty name is the best.
inline std::size_t table_index(const std::string& instruction_set) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    if (!instruction_set.empty() && instruction_set != hwy::TargetName(target)) continue;
    // Where only one instruction set is compiled, as on Arm, a table has just that entry.
    if ((HWY_TARGETS & (HWY_TARGETS - 1)) == 0) return 0;
    hwy::ChosenTarget chosen;  // Not Highway's global one, so that back ends can differ.
    chosen.Update(target);
    return chosen.GetIndex();
  }
  throw Error("this processor lacks the instruction set " + instruction_set);
}

}  // namespace voxwarp::cpu
