// The first pass of a metric: draw a sample, map it, read both images, and add up statistics.
//
//   SPLINE     the active link is a B-spline        CHAINED    not all earlier links are linear
//   BENDING    as in portable/metric.h              SIMILAR    there is a similarity term
//   GEOMETRIC  that term reads no image
//   HISTOGRAM  0 none, 1 by way of local memory, 2 too large for that

/// What the second pass needs of a sample.
typedef struct {
  __global float4* inputs;  ///< Of the active link. w is 1 if bending counts, 0 if not, and -1 for no sample.
  __global float4*
      gradients;          ///< Physical, zero where invalid. w is the moving intensity or histogram position.
  __global float* fixed;  ///< Likewise.
  __global float4* adjoints;  ///< The curves, then the slopes; each for all samples in turn.
  uint capacity;
} Records;

#define RECORD_ARGUMENTS                                                             \
  __global float4 *inputs, __global float4 *gradients, __global float *fixed_values, \
      __global float4 *adjoints, uint capacity
#define RECORDS \
  { inputs, gradients, fixed_values, adjoints, capacity }

/// Counts are integers, which add up to the same in any order. A work-group's cannot overflow 32 bits.
#define COUNTS_PER_SAMPLE 16777216.0f

/// A 64-bit count, from two 32-bit atomics. It is whole once the kernel has ended.
VW_FUNCTION void add_count(__global uint* low_and_high, uint count) {
  if (count != 0 && atomic_add(low_and_high, count) > ~count) atomic_inc(low_and_high + 1);
}

VW_FUNCTION void add_to_histogram(__global const Similarity* s, float fixed, float moving,
                                  __local uint* tally, __global uint* histogram) {
  const float4 down = window_weights(&s->fixed.window, fixed - (float)(int)fixed);
  const float4 across = window_weights(&s->moving.window, moving - (float)(int)moving) * COUNTS_PER_SAMPLE;
  for (int j = 0; j < s->fixed.taps; ++j) {
    const int cell = ((int)fixed + j) * histogram_row(s) + (int)moving;
    VW_UNROLL for (int i = 0; i < 4; ++i) {
      const uint count = (uint)(int)(lane(across, i) * pick(down, j) + 0.5f);
      if (HISTOGRAM == 1) {
        atomic_add(tally + cell + i, count);
      } else {
        add_count(histogram + 2 * (cell + i), count);
      }
    }
  }
}

VW_FUNCTION float largest3(float4 v) { return max(max(fabs(v.x), fabs(v.y)), fabs(v.z)); }

/// Returns the energy, and stores the adjoints. `bound` exceeds their sum at any control point.
VW_FUNCTION float bend(__global const MetricConstants* c, const Jet* shift, const Jet* input, const Jet* own,
                       Records records, uint slot, float* bound) {
  Jet adjoint = zero_jet();
  const float energy = BENDING == kFlatBending
                           ? flat_bending(&c->bending_form, own, DIM, &adjoint)
                           : curved_bending(map_jet(&c->active.carry, shift), own, input, DIM, &adjoint);
  float4 sum = zero4();
  VW_UNROLL for (int n = 0; n < curve_count(DIM); ++n) {
    records.adjoints[n * records.capacity + slot] = (float4)(adjoint.curve[n].xyz, 0.0f);
    sum += fabs(adjoint.curve[n]);
  }
  if (BENDING == kCurvedBending) {
    VW_UNROLL for (int n = 0; n < DIM; ++n) {
      records.adjoints[(curve_count(DIM) + n) * records.capacity + slot] =
          (float4)(adjoint.slope[n].xyz, 0.0f);
      sum += fabs(adjoint.slope[n]);
    }
  }
  *bound = 2.0f * largest3(sum);
  return energy;
}

/// Fills the records of the samples from `chunk` + `first` on. With `counting`, also adds to the statistics.
KERNEL measure(uint first, uint end, uint chunk, int counting, __global const MetricConstants* c,
               __global const float4* iterate, RECORD_ARGUMENTS, __global Sums* slots,
               __global uint* histogram, __local uint* tally, __global const Step* steps,
               __global const float4* points, __global const float4* cells, __global const uint* fixed_mask,
               __global const uint* moving_mask, __global const uint* foreground, VOLUME_ARGUMENTS(fixed),
               VOLUME_ARGUMENTS(moving)) {
  __local float4 scratch[3 * GROUP];
  __local Affine4 change;
  const Records records = RECORDS;
  __global const Similarity* similarity = &c->similarity;
  __global const float4* parameters = iterate + HEADER;
  const uint slot = first + (uint)get_global_id(0);

  if (!SPLINE && item() == 0) change = linear_change(&c->linear, DIM, (__global const float*)parameters);
  if (HISTOGRAM == 1) {
    for (int cell = item(); cell < histogram_cells(similarity); cell += GROUP) tally[cell] = 0;
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  Sums sums = no_sums();
  float4 index = zero4();
  const uint draw = NEXT_DRAW(iterate);
  const Volume fixed_volume = VOLUME_OF(fixed);
  const Volume moving_volume = VOLUME_OF(moving);
  const bool drawn =
      slot < end && draw_sample(&c->sampling, cells, &c->fixed_mask, fixed_mask, draw, chunk + slot, &index);
  bool bent = false;
  float4 at = zero4();
  float4 displacement = zero4();
  if (drawn) {
    const Steps chain = {steps, CHAINED ? c->step_count : 0, points, &c->per_mm, SPLINES_ONLY};
    const Jet shift = chain_shift(&chain, DIM, BENDING == kCurvedBending ? 2 : 0, false, index);
    const Jet input = place_jet(&c->active.input, &c->per_mm, index, &shift);
    const float4 u = input.value;
    Jet own = zero_jet();
    if (SPLINE) {
      own = walk(&c->active.lattice, parameters, DIM, BENDING == kNoBending ? 0 : 2, u);
    } else {
      own.value = change.column[0] * u.x + change.column[1] * u.y + change.column[2] * u.z + change.column[3];
    }
    at = place(&c->base, index, shift.value) + map_vector(&c->to_moving, own.value);
    bent = in_mask(&c->moving_mask, moving_mask, at);
    records.inputs[slot] = (float4)(u.xyz, bent ? 1.0f : 0.0f);
    sums.part[0].x = 1.0f;
    sums.part[0].z = bent ? 1.0f : 0.0f;
    if (BENDING != kNoBending && bent) {
      float bound = 0.0f;
      sums.part[0].w = bend(c, &shift, &input, &own, records, slot, &bound);
      sums.part[2].w = bound;
    }
    if (GEOMETRIC) displacement = place(&c->displaced, index, shift.value) + own.value;
    if (SIMILAR && !GEOMETRIC && bent) {
      fetch_soon(&fixed_volume, DIM, index);
      fetch_soon(&moving_volume, DIM, at);
    }
  }
  // A CPU then maps all samples of the group before it reads the first one's voxels, which are on their way.
  if (CPU_FORM) barrier(CLK_LOCAL_MEM_FENCE);

  if (drawn) {
    float4 gradient = zero4();
    float f = 0.0f;
    if (GEOMETRIC && bent) {
      const float4 target = c->sampling.kind == kListed ? cells[c->sampling.count + chunk + slot] : zero4();
      gradient = geometric_term(similarity->kind, displacement - target);
      sums.part[0].y = 1.0f;
      sums.part[1].y = gradient.w;
      sums.part[2].y = largest3(gradient);
    } else if (SIMILAR && bent && on_volume(&moving_volume, at)) {
      float4 read =
          DIFFERENCES ? nearest(&moving_volume, true, at) : interpolate(&moving_volume, DIM, ORDER, at);
      if (HISTOGRAM == 0 && similarity->kind == kKappa) {
        read.x = foreground_slope(&c->foreground, foreground, 0, at);
        read.y = foreground_slope(&c->foreground, foreground, 1, at);
        if (DIM == 3) read.z = foreground_slope(&c->foreground, foreground, 2, at);
      }
      float m = read.w;
      float slope = 1.0f;
      f = interpolate(&fixed_volume, DIM, FIXED_ORDER, index).w;
      if (HISTOGRAM != 0) {
        f = fixed_position(&similarity->fixed, f);
        m = moving_position(&similarity->moving, m, &slope);
        if (counting != 0) add_to_histogram(similarity, f, m, tally, histogram);
      } else {
        const float a = fixed_term(similarity, f, m);
        const float b = moving_term(similarity, m);
        sums.part[1] = (float4)(a, b, a * a, b * b);
        sums.part[2].x = a * b;
        sums.part[2].z = max(fabs(a), fabs(b));
      }
      gradient = map_vector(&c->to_physical, read * slope);
      gradient.w = m;
      sums.part[0].y = 1.0f;
      sums.part[2].y = largest3(gradient);
    }
    records.gradients[slot] = gradient;
    records.fixed[slot] = f;
  } else if (slot < end) {
    records.inputs[slot] = (float4)(0.0f, 0.0f, 0.0f, -1.0f);
  }

  sums = group_sums(sums, true, scratch);
  if (counting != 0) {
    if (item() == 0) slots[slot / GROUP] = merge_sums(slots[slot / GROUP], sums, true);
    if (HISTOGRAM == 1) {
      for (int cell = item(); cell < histogram_cells(similarity); cell += GROUP)
        add_count(histogram + 2 * cell, tally[cell]);
    }
  }
}
