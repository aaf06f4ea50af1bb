#include "kernels.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numbers>

#include "core/limits.h"
#include "core/portable/basis.h"
#include "cpu/cpu_backend.h"
#include "targets.h"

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

#include "simd/field-inl.h"

#include "simd/chain-inl.h"

#include "simd/slopes-inl.h"
#include "simd/trilinear-inl.h"
#include "simd/weighted-inl.h"

#include "simd/cast-inl.h"
#include "simd/draw-inl.h"
#include "simd/histogram-inl.h"
#include "simd/measure-inl.h"
#include "simd/prefetcher-inl.h"
#include "simd/pull_back-inl.h"
#include "simd/recursive-inl.h"
#include "simd/resample-inl.h"
#include "simd/rigidity-inl.h"
#include "simd/rows-inl.h"
#include "simd/series-inl.h"

#include "simd/patch-inl.h"

#include "simd/trace-inl.h"

}  // namespace

const Kernels& kernels() {
  static constexpr Kernels kKernels{
      combine_rows,  combine_four<>,   filter_lines<>, deal_pairs, recurse,       transpose,
      range_row,     resample_row,     trace_tile,     draw,       measure,       weigh_histogram,
      pull_linear,   pull_landmark,    scatter,        step,       measure_frame, add_products,
      blend_columns, measure_rigidity, gather_rigidity};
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
  return HWY_DISPATCH_TABLE(kernels)[table_index(instruction_set)]();
}

}  // namespace voxwarp::cpu
#endif
