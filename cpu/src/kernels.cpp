#include "kernels.h"

#include <algorithm>
#include <cstring>

#include "core/error.h"
#include "core/portable/basis.h"
#include "cpu/cpu_backend.h"

// The kernels need vectors of a size known at compile time, and of at least four floats. They are written
// for at most eight: gathering voxels dominates, and that gains nothing from AVX-512.
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_AVX3 | HWY_AVX3_DL | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#define HWY_BROKEN_EMU128 0  // Highway avoids it for a g++ fault in 16-bit multiplication, which is not used.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace voxwarp::cpu::HWY_NAMESPACE {
namespace {

// Each of these uses those before it.
#include "simd/vectors-inl.h"

#include "simd/interpolate-inl.h"
#include "simd/lattice-inl.h"
#include "simd/mask-inl.h"
#include "simd/scan-inl.h"

#include "simd/chain-inl.h"
#include "simd/trilinear-inl.h"

#include "simd/draw-inl.h"
#include "simd/measure-inl.h"
#include "simd/pull_back-inl.h"
#include "simd/recursive-inl.h"
#include "simd/resample-inl.h"
#include "simd/rigidity-inl.h"
#include "simd/rows-inl.h"

}  // namespace

const Kernels& kernels() {
  static constexpr Kernels kKernels{combine_rows, deal_pairs, recurse,          transpose,      range_row,
                                    resample_row, draw,       measure,          pull_linear,    pull_landmark,
                                    scatter,      step,       measure_rigidity, gather_rigidity};
  return kKernels;
}

}  // namespace voxwarp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxwarp::cpu {

HWY_EXPORT(kernels);

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets())
    names.emplace_back(hwy::TargetName(target));
  return names;
}

const Kernels& kernels_for(const std::string& instruction_set) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    if (!instruction_set.empty() && instruction_set != hwy::TargetName(target)) continue;
    hwy::ChosenTarget chosen;  // Not Highway's global one, so that back ends can differ.
    chosen.Update(target);
    return HWY_DISPATCH_TABLE(kernels)[chosen.GetIndex()]();
  }
  throw Error("this processor lacks the instruction set " + instruction_set);
}

}  // namespace voxwarp::cpu
#endif
