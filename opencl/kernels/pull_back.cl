// The second pass of a metric: from each sample's weight back to the parameters.

/// d(cost)/d(displacement) of a sample.
VW_FUNCTION float4 force_of(__global const Similarity* s, __global const Weights* weights,
                            __global const float* table, Records records, uint slot) {
  if (!SIMILAR) return zero4();
  const float4 gradient = records.gradients[slot];
  const float f = records.fixed[slot];
  const float m = gradient.w;
  float weight = 0.0f;
  if (HISTOGRAM != 0) {
    const float4 down = window_weights(&s->fixed.window, f - (float)(int)f);
    const float4 across = window_slopes(&s->moving.window, m - (float)(int)m);
    for (int j = 0; j < s->fixed.taps; ++j) {
      weight += pick(down, j) * sum4(across * vload4(0, table + ((int)f + j) * histogram_row(s) + (int)m));
    }
  } else {
    const MomentFit fit = weights->moments;
    weight = fit.constant_term + fit.by_fixed * fixed_term(s, f, m) + fit.by_moving * moving_term(s, m);
  }
  return (float4)(gradient.xyz * weight, 0.0f);
}

#if !SPLINE

KERNEL pull_back(uint first, uint end, __global const MetricConstants* c, __global const Weights* weights,
                 __global const float* table, RECORD_ARGUMENTS, __global Sums* slots) {
  __local float4 scratch[3 * GROUP];
  const Records records = RECORDS;
  const uint slot = first + (uint)get_global_id(0);
  Sums sums = no_sums();
  if (slot < end && records.inputs[slot].w >= 0.0f) {
    const float4 force = force_of(&c->similarity, weights, table, records, slot);
    VW_UNROLL for (int row = 0; row < DIM; ++row) sums.part[row] =
        (float4)(records.inputs[slot].xyz, 1.0f) * lane(force, row);
  }
  sums = group_sums(sums, false, scratch);
  if (item() == 0) slots[slot / GROUP] = merge_sums(slots[slot / GROUP], sums, false);
}

/// With `steps`, it also moves the parameters, which are one piece.
KERNEL conclude(uint first, uint end, int steps, __global const MetricConstants* c, __global Sums* slots,
                uint slot_count, __global float4* result, uint count, __global float4* iterate,
                STEP_ARGUMENTS) {
  __local float4 scratch[3 * GROUP];
  const Stepping stepping = STEPPING;
  const Sums rows = take_sums(slots, slot_count, false, scratch);
  Affine4 by_entry;
  VW_UNROLL for (int j = 0; j < 4; ++j) {
    by_entry.column[j] = (float4)(lane(rows.part[0], j), lane(rows.part[1], j), lane(rows.part[2], j), 0.0f);
  }
  for (int p = item(); p < kMaxLinearParameters; p += GROUP) {
    ((__global float*)(result + HEADER))[p] =
        linear_gradient(&c->linear, DIM, (__global const float*)(iterate + HEADER), &by_entry, p);
  }
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  move_piece(steps != 0, stepping, 0, count, result, iterate, (__local float2*)scratch);
}

#else

/// The adjoint of walk(), for slice k of a sample's support: a plane, or in 2D a row.
VW_FUNCTION void scatter_slice(__global const MetricConstants* c, __global const Weights* weights,
                               __global const float* table, Records records, uint slot, int k,
                               __global int4* low, __global int4* high) {
  __global const Lattice* lattice = &c->active.lattice;
  const float4 input = records.inputs[slot];
  if (!(input.w > 0.0f) || !has_support(lattice, DIM, input)) return;
  const Support s = support_at(lattice, DIM, input);
  Jet adjoint = zero_jet();
  adjoint.value = force_of(&c->similarity, weights, table, records, slot) * weights->quanta;
  if (BENDING != kNoBending) {
    const float factor = weights->bending * weights->quanta;
    VW_UNROLL for (int n = 0; n < curve_count(DIM); ++n) adjoint.curve[n] =
        records.adjoints[n * records.capacity + slot] * factor;
    if (BENDING == kCurvedBending) {
      VW_UNROLL for (int n = 0; n < DIM; ++n) {
        adjoint.slope[n] = records.adjoints[(curve_count(DIM) + n) * records.capacity + slot] * factor;
      }
    }
  }

  const int plane = DIM == 3 ? k : 0;
  const float z0 = pick(s.weight[2], plane);
  const float z1 = pick(s.slope[2], plane);
  const float z2 = pick(s.curve[2], plane);
  VW_UNROLL for (int j = 0; j < 4; ++j) {
    if (DIM == 2 && j != k) continue;
    const float y0 = lane(s.weight[1], j);
    const float y1 = lane(s.slope[1], j);
    float4 by_x0 = adjoint.value * (y0 * z0);
    float4 by_x1 = zero4();
    if (BENDING != kNoBending) {
      by_x0 += adjoint.curve[1] * (lane(s.curve[1], j) * z0) + adjoint.curve[3] * (y0 * z2) +
               adjoint.curve[5] * (y1 * z1);
      by_x1 = adjoint.curve[2] * (y1 * z0) + adjoint.curve[4] * (y0 * z1);
    }
    if (BENDING == kCurvedBending) {
      by_x0 += adjoint.slope[1] * (y1 * z0) + adjoint.slope[2] * (y0 * z1);
      by_x1 += adjoint.slope[0] * (y0 * z0);
    }
    const int row = s.first + (plane * lattice->size[1] + j) * lattice->size[0];
    VW_UNROLL for (int i = 0; i < 4; ++i) {
      float4 amount = by_x0 * lane(s.weight[0], i);
      if (BENDING != kNoBending)
        amount += by_x1 * lane(s.slope[0], i) + adjoint.curve[0] * (y0 * z0 * lane(s.curve[0], i));
      add_quanta(low + row + i, high + row + i, amount);
    }
  }
}

#if OWN_PLANES
/// For CPUs, whose atomics are slow: one work-item for each slice of the lattice looks at every sample.
__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void pull_back(
    uint first, uint end, __global const MetricConstants* c, __global const Weights* weights,
    __global const float* table, RECORD_ARGUMENTS, __global int4* low, __global int4* high) {
  const Records records = RECORDS;
  const int slice = (int)get_global_id(0);
  const float from = (float)(slice - 3);
  const float to = (float)(slice + 1);
  for (uint slot = first; slot < end; ++slot) {
    const float u = lane(records.inputs[slot], DIM - 1);
    if (u >= from && u < to) scatter_slice(c, weights, table, records, slot, slice - (int)u, low, high);
  }
}
#else
/// Four work-items for each sample.
KERNEL pull_back(uint first, uint end, __global const MetricConstants* c, __global const Weights* weights,
                 __global const float* table, RECORD_ARGUMENTS, __global int4* low, __global int4* high) {
  const Records records = RECORDS;
  const uint slot = first + (uint)get_global_id(0) / 4;
  // A signed remainder: an unsigned one becomes a switch on two bits, which Oclgrind runs wrongly.
  if (slot < end) scatter_slice(c, weights, table, records, slot, (int)get_global_id(0) % 4, low, high);
}
#endif

/// A work-group takes a piece of the gradient and, with `steps`, moves the same piece of the parameters.
KERNEL conclude(uint first, uint end, int steps, __global const Weights* weights, __global int4* low,
                __global int4* high, __global float4* result, uint count, __global float4* iterate,
                STEP_ARGUMENTS) {
  __local float2 scratch[GROUP];
  const Stepping stepping = STEPPING;
  const uint group = first + (uint)get_group_id(0);
  FOR_MY_SHARE(point, group, count)
  result[HEADER + point] = take_sum(low + point, high + point) / weights->quanta;
  move_piece(steps != 0, stepping, group, count, result, iterate, scratch);
}

#endif
