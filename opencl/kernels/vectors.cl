// Passes over parameters and gradients. The unit of a range is a work-group's piece of PIECE float4.

VW_FUNCTION float sum_of_pieces(__global const float* pieces, uint count, __local float2* scratch) {
  float mine = 0.0f;
  for (uint i = item(); i < count; i += GROUP) mine += pieces[i];
  return group_sum(mine, scratch);
}

KERNEL descend(uint first, uint end, uint count, __global const float4* result, __global float4* iterate,
               STEP_ARGUMENTS) {
  __local float2 scratch[GROUP];
  const Stepping stepping = STEPPING;
  move_piece(true, stepping, first + (uint)get_group_id(0), count, result, iterate, scratch);
}

KERNEL advance_state(uint count, __global const float4* result, __global float4* iterate,
                     __global const float4* terms, uint term_count, STEP_ARGUMENTS) {
  __local float2 scratch[GROUP];
  const Stepping stepping = STEPPING;
  finish_step(true, stepping, count, result, terms, term_count, iterate, scratch);
}

KERNEL square(uint first, uint end, uint count, __global const float4* term, __global float* pieces) {
  __local float2 scratch[GROUP];
  const uint group = first + (uint)get_group_id(0);
  float sum = 0.0f;
  FOR_MY_SHARE(i, group, count) sum += inner4(term[HEADER + i], term[HEADER + i]);
  sum = group_sum(sum, scratch);
  if (item() == 0) pieces[group] = sum;
}

/// Adds a term to the outcome of a sum. The rest of the sum's header carries the term's weight, for add_term,
/// and the first term's squared norm. `piece_count` is 0 unless weights are relative.
KERNEL weigh_term(int number, int use, float weight, __global const float* pieces, uint piece_count,
                  __global const float4* term, __global float4* terms, __global float4* sum) {
  __local float2 scratch[GROUP];
  const float own_square = sum_of_pieces(pieces, piece_count, scratch);
  if (item() != 0) return;
  float4 total = number == 0 ? (float4)(0.0f, 1.0f, 0.0f, 0.0f) : sum[0];
  const float first_square = number == 0 ? own_square : sum[1].y;
  const float factor = use == 0          ? 0.0f
                       : piece_count > 0 ? relative_weight(weight, first_square, own_square)
                                         : weight;
  if (use != 0) total.x += factor * term[0].x;
  total.y = min(total.y, term[0].y);
  sum[0] = total;
  sum[1] = (float4)(factor, first_square, 0.0f, 0.0f);
  terms[number] = term[0];
}

KERNEL add_term(uint first, uint end, uint count, int is_first, __global const float4* term,
                __global float4* sum) {
  const uint group = first + (uint)get_group_id(0);
  const float weight = sum[1].x;
  FOR_MY_SHARE(i, group, count) {
    sum[HEADER + i] = (is_first != 0 ? zero4() : sum[HEADER + i]) + term[HEADER + i] * weight;
  }
}
