// A step of descent, in two parts that other kernels can take on: moving the parameters, which many
// work-groups share, and advancing the state from their sums, which one does afterwards. A work-group takes a
// piece of PIECE float4 of a vector of `count`.

#define FOR_MY_SHARE(i, group, count) \
  for (uint i = (group)*PIECE + (uint)item(); i < min(((group) + 1) * PIECE, count); i += GROUP)

/// The set of samples for the next evaluation. It is known before the state has been advanced.
#define NEXT_DRAW(iterate) ((__global uint*)(iterate))[4 * HEADER - 1]

typedef struct {
  __global const DescentRule* rule;
  int scaled;
  __global const float4* scales;
  __global float2* piece_sums;  ///< Each piece's share of g P last and of g P g.
  __global float4* history;     ///< A row is a StepNote and the outcome of each term.
} Stepping;

#define STEP_ARGUMENTS                                                                                      \
  __global const DescentRule *rule, int scaled, __global const float4 *scales, __global float2 *piece_sums, \
      __global float4 *history
#define STEPPING \
  { rule, scaled, scales, piece_sums, history }

VW_FUNCTION float inner4(float4 a, float4 b) { return dot3(a, b) + a.w * b.w; }

/// parameters -= gain P g, for one piece. Unless it is `wanted`, nothing is read or written.
VW_FUNCTION void move_piece(bool wanted, Stepping s, uint group, uint count, __global const float4* result,
                            __global float4* iterate, __local float2* scratch) {
  float2 sums = (float2)(0.0f);
  if (wanted) {
    const DescentState state = *(__global const DescentState*)iterate;
    const Outcome outcome = *(__global const Outcome*)result;
    if (group == 0 && item() == 0) NEXT_DRAW(iterate) = advance(s.rule, state, outcome, 0.0f).draw;
    __global float4* parameters = iterate + HEADER;
    __global float4* last = parameters + count;
    if (takes_step(s.rule, state, outcome)) {
      const float gain = gain_at(s.rule, state);
      FOR_MY_SHARE(i, group, count) {
        const float4 g = result[HEADER + i];
        const float4 direction = s.scaled != 0 ? g * s.scales[i] : g;
        sums += (float2)(inner4(direction, last[i]), inner4(direction, g));
        parameters[i] -= direction * gain;
        last[i] = g;
      }
    }
  }
  sums = group_sum2(sums, scratch);
  if (wanted && item() == 0) s.piece_sums[group] = sums;
}

/// Records the step that all pieces have taken, and advances the state. Only the first work-item reads
/// `result`.
VW_FUNCTION void finish_step(bool wanted, Stepping s, uint count, __global const float4* result,
                             __global const float4* terms, uint term_count, __global float4* iterate,
                             __local float2* scratch) {
  float2 sums = (float2)(0.0f);
  for (uint piece = item(); wanted && piece * PIECE < count; piece += GROUP) sums += s.piece_sums[piece];
  sums = group_sum2(sums, scratch);
  if (!wanted || item() != 0) return;
  __global DescentState* state = (__global DescentState*)iterate;
  const Outcome outcome = *(__global const Outcome*)result;
  if (takes_step(s.rule, *state, outcome)) {
    __global float4* row = s.history + (uint)state->iteration % kRememberedSteps * (1 + term_count);
    row[0] = (float4)(outcome.value, state->time, gain_at(s.rule, *state), sqrt(sums.y));
    for (uint term = 0; term < term_count; ++term) row[1 + term] = terms[term];
  }
  *state = advance(s.rule, *state, outcome, sums.x);
}
