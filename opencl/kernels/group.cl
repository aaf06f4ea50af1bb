// Work-groups. Every kernel that covers a range takes it as its first two arguments, so that the host can cut
// a long launch short. GROUP is the size of a work-group, a power of two. With CPU_FORM, the work-items of a
// group take turns on one core, so a sum is quicker as one loop than as a tree.

#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void

/// An iterate's buffer holds the state, then the parameters, then the last gradient. A metric's result holds
/// the outcome, then the gradient. Both headers take this many float4.
#define HEADER 2

VW_FUNCTION int item() { return (int)get_local_id(0); }

/// Twelve sums. In a measurement, the last three are maxima instead.
typedef struct {
  float4 part[3];
} Sums;

VW_FUNCTION Sums no_sums() {
  const Sums sums = {{zero4(), zero4(), zero4()}};
  return sums;
}

VW_FUNCTION float4 merge(float4 a, float4 b, bool maxima) {
  return maxima ? (float4)(a.x + b.x, max(a.yzw, b.yzw)) : a + b;
}

VW_FUNCTION Sums merge_sums(Sums a, Sums b, bool maxima) {
  VW_UNROLL for (int p = 0; p < 3; ++p) a.part[p] = merge(a.part[p], b.part[p], maxima && p == 2);
  return a;
}

/// Gives every work-item the sums of the group. They are added in a fixed order, so they repeat exactly.
VW_FUNCTION Sums group_sums(Sums mine, bool maxima, __local float4* scratch) {
  barrier(CLK_LOCAL_MEM_FENCE);
  VW_UNROLL for (int p = 0; p < 3; ++p) scratch[p * GROUP + item()] = mine.part[p];
  barrier(CLK_LOCAL_MEM_FENCE);
#if CPU_FORM
  for (int p = item(); p < 3; p += GROUP) {
    float4 sum = scratch[p * GROUP];
    for (int i = 1; i < GROUP; ++i) sum = merge(sum, scratch[p * GROUP + i], maxima && p == 2);
    scratch[p * GROUP] = sum;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
#else
  VW_UNROLL for (int apart = GROUP / 2; apart > 0; apart /= 2) {
    if (item() < apart) {
      VW_UNROLL for (int p = 0; p < 3; ++p) {
        __local float4* own = scratch + p * GROUP + item();
        *own = merge(*own, own[apart], maxima && p == 2);
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
#endif
  const Sums sums = {{scratch[0], scratch[GROUP], scratch[2 * GROUP]}};
  return sums;
}

/// Gives two sums to the first work-item alone.
VW_FUNCTION float2 group_sum2(float2 mine, __local float2* scratch) {
  scratch[item()] = mine;
#if CPU_FORM
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item() == 0) {
    for (int i = 1; i < GROUP; ++i) mine += scratch[i];
  }
#else
  VW_UNROLL for (int apart = GROUP / 2; apart > 0; apart /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item() < apart) scratch[item()] = mine += scratch[item() + apart];
  }
#endif
  return mine;
}

VW_FUNCTION float group_sum(float mine, __local float2* scratch) {
  return group_sum2((float2)(mine, 0.0f), scratch).x;
}

/// Adds up the sums that the groups of earlier launches have left, and clears them.
VW_FUNCTION Sums take_sums(__global Sums* slots, uint count, bool maxima, __local float4* scratch) {
  Sums sums = no_sums();
  for (uint slot = item(); slot < count; slot += GROUP) {
    sums = merge_sums(sums, slots[slot], maxima);
    slots[slot] = no_sums();
  }
  return group_sums(sums, maxima, scratch);
}
