// Between the passes of a metric: one work-group turns the statistics into the cost and the samples' weights.

typedef struct {
  MomentFit moments;
  float bending;  ///< Multiplies the adjoints.
  float quanta;   ///< Integer steps in one unit of the gradient.
} Weights;

/// Moves the counts into `table` as probabilities, and appends the logarithms of their marginals.
VW_FUNCTION Entropies take_histogram(__global const Similarity* s, float samples, __global uint* histogram,
                                     __global float* table, __local float4* scratch) {
  const int width = histogram_row(s);
  const int cells = histogram_cells(s);
  const float each = samples > 0.0f ? 1.0f / (samples * COUNTS_PER_SAMPLE) : 0.0f;
  Sums sums = no_sums();
  for (int cell = item(); cell < cells; cell += GROUP) {
    const float p = ((float)histogram[2 * cell + 1] * 4294967296.0f + (float)histogram[2 * cell]) * each;
    histogram[2 * cell] = histogram[2 * cell + 1] = 0;
    table[cell] = p;
    if (p > 0.0f) sums.part[0].z -= p * log(p);
  }
  barrier(CLK_GLOBAL_MEM_FENCE);
  for (int line = item(); line < s->fixed.bins + width; line += GROUP) {
    const bool is_row = line < s->fixed.bins;
    __global const float* cell = table + (is_row ? line * width : line - s->fixed.bins);
    float p = 0.0f;
    for (int i = 0; i < (is_row ? width : s->fixed.bins); ++i) p += cell[is_row ? i : i * width];
    const float logarithm = p > 0.0f ? log(p) : 0.0f;
    table[cells + line] = logarithm;
    sums.part[0].xy -= is_row ? (float2)(p * logarithm, 0.0f) : (float2)(0.0f, p * logarithm);
  }
  barrier(CLK_GLOBAL_MEM_FENCE);
  const float4 total = group_sums(sums, true, scratch).part[0];
  const Entropies entropies = {total.x, total.y, total.z};
  return entropies;
}

/// Turns the probabilities into weights, and returns the largest.
VW_FUNCTION float fill_table(__global const Similarity* s, Entropies entropies, float factor,
                             __global float* table, __local float4* scratch) {
  const int width = histogram_row(s);
  const int cells = histogram_cells(s);
  Sums sums = no_sums();
  for (int cell = item(); cell < cells; cell += GROUP) {
    if (!(table[cell] > 0.0f)) continue;
    table[cell] = factor * histogram_slope(s->kind, entropies, log(table[cell]), table[cells + cell / width],
                                           table[cells + s->fixed.bins + cell % width]);
    sums.part[2].y = max(sums.part[2].y, fabs(table[cell]));
  }
  return group_sums(sums, true, scratch).part[2].y;
}

/// With `after_step`, it first finishes the step that the last evaluation's `conclude` took.
KERNEL weigh(int after_step, __global const MetricConstants* c, __global Sums* slots, uint slot_count,
             __global uint* histogram, __global float* table, __global Weights* weights,
             __global float4* result, uint count, __global float4* iterate, STEP_ARGUMENTS) {
  __local float4 scratch[3 * GROUP];
  const Stepping stepping = STEPPING;
  finish_step(after_step != 0, stepping, count, result, result, 1, iterate, (__local float2*)scratch);
  __global const Similarity* s = &c->similarity;
  const Sums sums = take_sums(slots, slot_count, true, scratch);
  real totals[kTotalCount];
  VW_UNROLL for (int n = 0; n < kTotalCount; ++n) totals[n] = lane(sums.part[n / 4], n % 4);

  MomentFit fit = {0.0f, 0.0f, 0.0f, 0.0f};
  float largest_weight = 0.0f;
  if (HISTOGRAM != 0) {
    const Entropies entropies = take_histogram(s, totals[kValid], histogram, table, scratch);
    const float factor = c->similarity_weight * s->moving.per_unit / max(totals[kValid], 1.0f);
    fit.value = histogram_cost(s->kind, entropies);
    largest_weight = 2.0f * fill_table(s, entropies, factor, table, scratch);
  } else if (SIMILAR) {
    fit = fit_moments(s, totals, c->similarity_weight);
    largest_weight = fabs(fit.constant_term) + (fabs(fit.by_fixed) + fabs(fit.by_moving)) * sums.part[2].z;
  }
  if (item() == 0) {
    // No sample adds more than 2^28 to a control point, so most sums never leave their low 32 bits.
    const float bending = bending_factor(c, totals);
    const float largest = largest_weight * sums.part[2].y + fabs(bending) * sums.part[2].w;
    weights->moments = fit;
    weights->bending = bending;
    weights->quanta = 268435456.0f / max(largest, 1e-29f);
    *(__global Outcome*)result = outcome_of(c, totals, fit.value);
  }
}
