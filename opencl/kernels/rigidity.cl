// The passes of portable/rigidity.h. The second float4 of the result's header carries the scale between them.

KERNEL measure_points(uint first, uint end, int count, __global const Rigidity* r,
                      __global const float4* iterate, __global const float* fixed,
                      __global const float* moving, __global float4* adjoints, __global Sums* slots) {
  __local float4 scratch[3 * GROUP];
  const uint point = first + (uint)get_global_id(0);
  Sums sums = no_sums();
  if (point < end)
    sums.part[0] = measure_rigidity(r, iterate + HEADER, fixed, moving, DIM, (int)point, count, adjoints);
  sums = group_sums(sums, false, scratch);
  if (item() == 0) slots[point / GROUP] = merge_sums(slots[point / GROUP], sums, false);
}

KERNEL weigh_points(__global const Rigidity* r, __global Sums* slots, uint slot_count,
                    __global float4* result) {
  __local float4 scratch[3 * GROUP];
  const float4 total = take_sums(slots, slot_count, false, scratch).part[0];
  if (item() != 0) return;
  *(__global Outcome*)result = rigidity_outcome(r, total.x, total.y);
  result[1] = (float4)(rigidity_scale(r, total.x));
}

KERNEL gather_points(uint first, uint end, int count, __global const Rigidity* r,
                     __global const float4* adjoints, __global float4* result) {
  const uint point = first + (uint)get_global_id(0);
  if (point < end) result[HEADER + point] = gather_rigidity(r, adjoints, DIM, (int)point, count) * result[1];
}
