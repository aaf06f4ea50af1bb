#include "dense_kernels.h"

#include <algorithm>
#include <cstring>

#include "targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dense_kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace voxwarp::cpu::HWY_NAMESPACE {
namespace {

// Each of these uses those before it.
#include "simd/vectors-inl.h"

#include "simd/trilinear-inl.h"

#include "simd/dense-inl.h"

}  // namespace
}  // namespace voxwarp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace voxwarp::cpu {

HWY_EXPORT(operate);

Operate operate_for(const std::string& instruction_set) {
  return HWY_DISPATCH_TABLE(operate)[table_index(instruction_set)];
}

}  // namespace voxwarp::cpu
#endif
