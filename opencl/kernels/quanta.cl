// Gradients of lattices, as integers. With OWN_PLANES, no other work-item adds to the same control point.

VW_FUNCTION int4 in_quanta(float4 amount) { return convert_int4(amount + copysign((float4)(0.5f), amount)); }

#if WIDE_ATOMICS && defined(cl_khr_int64_base_atomics)
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

/// With 64-bit atomics, `low` holds x and y, and `high` holds z. No result is needed, so nothing waits for
/// them.
VW_FUNCTION void add_quanta(__global int4* low, __global int4* high, float4 amount) {
  const int4 quanta = in_quanta(amount);
  atom_add((__global long*)low, (long)quanta.x);
  atom_add((__global long*)low + 1, (long)quanta.y);
  if (DIM == 3) atom_add((__global long*)high, (long)quanta.z);
}

VW_FUNCTION float4 take_sum(__global int4* low, __global int4* high) {
  const float4 sum = (float4)(convert_float2(as_long2(*low)), convert_float2(as_long2(*high)));
  *low = *high = 0;
  return sum;
}

#else

/// Gives a control point's sum, and clears it.
VW_FUNCTION float4 take_sum(__global int4* low, __global int4* high) {
  const float4 sum = convert_float4(*high) * 4294967296.0f + convert_float4(*low);
  *low = *high = 0;
  return sum;
}

/// Adds to a control point's sum, which is low + 2^32 high in whole quanta and so ignores the order of
/// adding.
VW_FUNCTION void add_quanta(__global int4* low, __global int4* high, float4 amount) {
  const int4 quanta = in_quanta(amount);
  int4 before = 0;
  if (OWN_PLANES) {
    before = *low;
  } else {
    before.x = atomic_add((__global int*)low, quanta.x);
    before.y = atomic_add((__global int*)low + 1, quanta.y);
    if (DIM == 3) before.z = atomic_add((__global int*)low + 2, quanta.z);
  }
  const int4 after = as_int4(as_uint4(before) + as_uint4(quanta));
  if (OWN_PLANES) *low = after;
  const int4 overflow = (before ^ after) & (quanta ^ after);
  if ((overflow.x | overflow.y | overflow.z) >= 0) return;
  const int4 carry = (overflow >> 31) & ((quanta >> 31) | 1);
  atomic_add((__global int*)high, carry.x);
  atomic_add((__global int*)high + 1, carry.y);
  atomic_add((__global int*)high + 2, carry.z);
}

#endif
