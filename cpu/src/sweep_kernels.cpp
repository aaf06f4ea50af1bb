#include "sweep_kernels.h"

#include <algorithm>
#include <cstring>

#include "targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sweep_kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace voxwarp::cpu::HWY_NAMESPACE {
namespace {

// Each of these uses those before it.
#include "simd/vectors-inl.h"

#include "simd/trilinear-inl.h"

#include "simd/sweeps-inl.h"

const SweepKernels& sweep_kernels() {
  static constexpr SweepKernels kKernels{sweeps::sweep, sweeps::weigh_rows};
  return kKernels;
}

}  // namespace
}  // namespace voxwarp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxwarp::cpu {

HWY_EXPORT(sweep_kernels);

const SweepKernels& sweep_kernels_for(const std::string& instruction_set) {
  return HWY_DISPATCH_TABLE(sweep_kernels)[table_index(instruction_set)]();
}

}  // namespace voxwarp::cpu
#endif
