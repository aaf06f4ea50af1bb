// Gradients of lattices, as integers. With OWN_PLANES, no other work-item adds to the same control point.

/// Adds to a control point's sum, which is low + 2^32 high in whole quanta and so ignores the order of
/// adding.
VW_FUNCTION void add_quanta(__global int4* low, __global int4* high, float4 amount) {
  const int4 quanta = convert_int4(amount + copysign((float4)(0.5f), amount));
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
