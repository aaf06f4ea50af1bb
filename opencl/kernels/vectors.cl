// Passes over parameters and gradients. The unit of a range is a work-group's piece of PIECE float4.

#define FOR_MY_SHARE(i, group, count) \
  for (uint i = (group)*PIECE + (uint)item(); i < min(((group) + 1) * PIECE, count); i += GROUP)

VW_FUNCTION float inner4(float4 a, float4 b) { return dot3(a, b) + a.w * b.w; }

VW_FUNCTION float sum_of_pieces(__global const float* pieces, uint count, __local float* scratch) {
  float mine = 0.0f;
  for (uint i = item(); i < count; i += GROUP) mine += pieces[i];
  return group_sum(mine, scratch);
}

/// parameters -= gain P g, with each piece's share of g P last and, after all those, of g P g.
KERNEL descend(uint first, uint end, uint count, uint piece_count, __global const DescentRule* rule,
               __global const float4* result, int scaled, __global const float4* scales,
               __global float4* iterate, __global float* pieces) {
  __local float scratch[2 * GROUP];
  const uint group = first + (uint)get_group_id(0);
  const DescentState state = *(__global const DescentState*)iterate;
  __global float4* parameters = iterate + HEADER;
  __global float4* last = parameters + count;
  float inner = 0.0f;
  float square = 0.0f;
  if (takes_step(rule, state, *(__global const Outcome*)result)) {
    const float gain = gain_at(rule, state);
    FOR_MY_SHARE(i, group, count) {
      const float4 g = result[HEADER + i];
      const float4 direction = scaled != 0 ? g * scales[i] : g;
      inner += inner4(direction, last[i]);
      square += inner4(direction, g);
      parameters[i] -= direction * gain;
      last[i] = g;
    }
  }
  inner = group_sum(inner, scratch);
  square = group_sum(square, scratch + GROUP);
  if (item() != 0) return;
  pieces[group] = inner;
  pieces[piece_count + group] = square;
}

/// A row of `history` is a StepNote and the outcome of each term.
KERNEL advance_state(__global const DescentRule* rule, __global const float4* result,
                     __global const float* pieces, uint piece_count, __global const float4* terms,
                     uint term_count, __global float4* history, __global float4* iterate) {
  __local float scratch[2 * GROUP];
  const float inner = sum_of_pieces(pieces, piece_count, scratch);
  const float square = sum_of_pieces(pieces + piece_count, piece_count, scratch + GROUP);
  if (item() != 0) return;
  __global DescentState* state = (__global DescentState*)iterate;
  const Outcome outcome = *(__global const Outcome*)result;
  if (takes_step(rule, *state, outcome)) {
    __global float4* row = history + (uint)state->iteration % kRememberedSteps * (1 + term_count);
    row[0] = (float4)(outcome.value, state->time, gain_at(rule, *state), sqrt(square));
    for (uint term = 0; term < term_count; ++term) row[1 + term] = terms[term];
  }
  *state = advance(rule, *state, outcome, inner);
}

KERNEL square(uint first, uint end, uint count, __global const float4* term, __global float* pieces) {
  __local float scratch[GROUP];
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
  __local float scratch[GROUP];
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
