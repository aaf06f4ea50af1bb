// A metric over the frames of a series. Record n of a chunk is sample n % samples in its slot n / samples.
//
//   SPLINE  the knots are B-splines        CHAINED  not all earlier links are linear

// inputs:    the active link's input, and in w the frame, kInvalid or kUndrawn
// gradients: physical, and in w d(cost)/d(intensity)
// values:    the scaled intensity
#define SERIES_ARGUMENTS                                                                           \
  uint first, uint end, uint samples, __global const SeriesConstants *s,                           \
      __global const MetricConstants *frames, __global float4 *inputs, __global float4 *gradients, \
      __global float *values

enum { kInvalid = -1, kUndrawn = -2 };

/// Each frame's own parameters: the change of its linear map, or its blend of the knots.
KERNEL start_frames(SERIES_ARGUMENTS, __global const Blend* blends, __global const float4* iterate,
                    __global float4* own) {
  const uint n = first + (uint)get_global_id(0);
  if (n >= end) return;
  __global const float4* knots = iterate + HEADER;
  if (SPLINE) {
    __global const Blend* blend = blends + n / (uint)s->quads;
    float4 sum = zero4();
    VW_UNROLL for (int tap = 0; tap < 4; ++tap) sum +=
        knots[blend->knot[tap] * s->quads + n % (uint)s->quads] * blend->weight[tap];
    own[n] = sum;
  } else {
    ((__global Affine4*)own)[n] =
        linear_change(&frames[n].linear, DIM, (__global const float*)(knots + n * (uint)s->quads));
  }
}

KERNEL measure_frames(SERIES_ARGUMENTS, uint done, __global const MetricConstants* shared,
                      __global const float4* iterate, __global const float4* own, __global const Step* steps,
                      __global const float4* points, __global const float4* cells,
                      __global const uint* fixed_mask, __global const uint* moving_masks, int planes,
                      VOLUME_ARGUMENTS(stacked)) {
  const uint n = first + (uint)get_global_id(0);
  if (n >= end) return;
  __global const DescentState* state = (__global const DescentState*)iterate;
  float4 index = zero4();
  float4 input = (float4)(0.0f, 0.0f, 0.0f, (float)kUndrawn);
  float4 read = zero4();
  if (draw_sample(&shared->sampling, cells, &shared->fixed_mask, fixed_mask, state->draw, done + n % samples,
                  &index)) {
    const int frame = picked_frame(s, pick_key(&shared->sampling, state->draw, state->iteration, index),
                                   (int)(n / samples));
    __global const MetricConstants* c = frames + frame;
    const Steps chain = {steps + frame * c->step_count, CHAINED ? c->step_count : 0,
                         points + (uint)frame * s->points_each, &c->per_mm, true};
    const float4 shift = chain_shift(&chain, DIM, 0, false, index).value;
    const float4 u = place(&c->active.input, index, shift);
    const float4 moved = SPLINE
                             ? walk(&c->active.lattice,
                                    (s->blended != 0 ? own : iterate + HEADER) + frame * s->quads, DIM, 0, u)
                                   .value
                             : map_position((__global const Affine4*)own + frame, u);
    const float4 at = place(&c->base, index, shift) + map_vector(&c->to_moving, moved);

    Volume volume = VOLUME_OF(stacked);
    volume.shape.size.z = planes;
    volume.shape.start.z = -frame * planes;
    bool valid = in_mask(&c->moving_mask, moving_masks + (uint)frame * s->mask_words_each, at);
    if (s->measure == kSeriesDisplacement) {
      if (valid) read = geometric_term(kSquaredDisplacement, place(&c->displaced, index, shift) + moved);
    } else if (valid && on_volume(&volume, at)) {
      const float4 raw = DIFFERENCES ? nearest(&volume, true, at) : interpolate(&volume, DIM, ORDER, at);
      read = (float4)(map_vector(&c->to_physical, raw).xyz,
                      (raw.w - c->similarity.moving_centre) * c->similarity.moving_scale);
    } else {
      valid = false;
    }
    input = (float4)(u.xyz, (float)(valid ? frame : kInvalid));
  }
  inputs[n] = input;
  gradients[n] = (float4)(read.xyz, 0.0f);
  values[n] = read.w;
}

VW_FUNCTION float largest_force(float4 gradient) {
  return max(max(fabs(gradient.x), fabs(gradient.y)), fabs(gradient.z)) * fabs(gradient.w);
}

/// One work-item for each sample weighs its records or, for components, drops them unless all are valid. The
/// sums are those drawn, those valid and the cost, and the first maximum is the largest force.
KERNEL compare_frames(SERIES_ARGUMENTS, int counting, __global Sums* slots) {
  __local float4 scratch[3 * GROUP];
  const uint sample = first + (uint)get_global_id(0);
  const uint records = samples * (uint)s->slots;
  Sums sums = no_sums();
  if (sample < end && inputs[sample].w > (float)kUndrawn) {
    float count = 0.0f;
    float total = 0.0f;
    for (uint n = sample; n < records; n += samples) {
      const float weight = inputs[n].w < 0.0f ? 0.0f : frame_weight(s, (int)inputs[n].w);
      count += weight;
      total += weight * values[n];
    }
    const bool valid = s->measure == kComponents ? count == (float)s->frames : count > 0.0f;
    sums.part[0].xy = (float2)(1.0f, valid ? 1.0f : 0.0f);
    for (uint n = sample; n < records && (s->measure != kComponents || !valid); n += samples) {
      if (inputs[n].w < 0.0f) continue;
      if (s->measure == kComponents) {
        inputs[n].w = (float)kInvalid;
        values[n] = 0.0f;
        continue;
      }
      const float deviation = values[n] - total / count;
      const float share = frame_weight(s, (int)inputs[n].w) / count;
      const bool variance = s->measure == kVariance;
      gradients[n].w = variance ? 2.0f * share * deviation : 1.0f;
      sums.part[0].z += variance ? share * deviation * deviation : values[n];
      sums.part[2].y = max(sums.part[2].y, largest_force(gradients[n]));
    }
  }
  sums = group_sums(sums, true, scratch);
  if (item() == 0 && counting != 0) slots[sample / GROUP] = merge_sums(slots[sample / GROUP], sums, true);
}

/// One work-group for each cell of the matrix that fit_components() takes.
KERNEL add_to_gram(SERIES_ARGUMENTS, int fresh, __global float* gram) {
  __local float2 scratch[GROUP];
  const uint cell = first + (uint)get_group_id(0);
  const uint ones = (uint)s->frames;
  const uint row = cell / (ones + 1);
  const uint column = cell - row * (ones + 1);
  float sum = 0.0f;
  for (uint sample = item(); sample < (column <= row ? samples : 0); sample += GROUP) {
    const float one = inputs[sample].w < 0.0f ? 0.0f : 1.0f;
    sum += (row < ones ? values[row * samples + sample] : one) *
           (column < ones ? values[column * samples + sample] : one);
  }
  sum = group_sum(sum, scratch);
  if (item() == 0) gram[cell] = (fresh != 0 ? 0.0f : gram[cell]) + sum;
}

KERNEL weigh_components(SERIES_ARGUMENTS, __global const float* table, __global Sums* slots) {
  __local float4 scratch[3 * GROUP];
  const uint n = first + (uint)get_global_id(0);
  Sums sums = no_sums();
  if (n < end && inputs[n].w >= 0.0f) {
    __global const float* row = table + n / samples * (uint)(s->frames + 1);
    __global const float* value = values + n % samples;
    float weight = row[s->frames];
    for (int frame = 0; frame < s->frames; ++frame, value += samples) weight += row[frame] * *value;
    gradients[n].w = weight;
    sums.part[2].y = largest_force(gradients[n]);
  }
  sums = group_sums(sums, true, scratch);
  if (item() == 0) slots[n / GROUP] = merge_sums(slots[n / GROUP], sums, true);
}

/// Adds a chunk's sums to the first three lanes of `stock`. The last gets the integer steps in one unit of
/// the chunk's gradient, of which no sample adds more than 2^28 to a control point.
KERNEL take_stock(int fresh, uint slot_count, __global Sums* slots, __global float4* stock) {
  __local float4 scratch[3 * GROUP];
  const Sums sums = take_sums(slots, slot_count, true, scratch);
  if (item() == 0) {
    *stock = (float4)((fresh != 0 ? zero4() : *stock).xyz + sums.part[0].xyz,
                      268435456.0f / max(sums.part[2].y, 1e-29f));
  }
}

#if !SPLINE

/// One work-group for each frame.
KERNEL pull_frames(SERIES_ARGUMENTS, int fresh, __global const float4* iterate, __global float* own) {
  __local float4 scratch[3 * GROUP];
  const uint frame = first + (uint)get_group_id(0);
  const uint stop = samples * (s->random != 0 ? (uint)s->slots : frame + 1);
  Sums sums = no_sums();
  for (uint n = (s->random != 0 ? 0 : frame * samples) + (uint)item(); n < stop; n += GROUP) {
    if (inputs[n].w != (float)frame) continue;
    const float4 force = gradients[n] * gradients[n].w;
    VW_UNROLL for (int row = 0; row < DIM; ++row) sums.part[row] +=
        (float4)(inputs[n].xyz, 1.0f) * lane(force, row);
  }
  sums = group_sums(sums, false, scratch);
  Affine4 by_entry;
  VW_UNROLL for (int j = 0; j < 4; ++j) {
    by_entry.column[j] = (float4)(lane(sums.part[0], j), lane(sums.part[1], j), lane(sums.part[2], j), 0.0f);
  }
  const uint at = frame * kMaxLinearParameters;
  for (int p = item(); p < kMaxLinearParameters; p += GROUP) {
    own[at + p] = (fresh != 0 ? 0.0f : own[at + p]) +
                  linear_gradient(&frames[frame].linear, DIM, (__global const float*)(iterate + HEADER) + at,
                                  &by_entry, p);
  }
}

#else

/// The adjoint of walk(), for the slices of a record's support from `from` to before `to`: planes, or in 2D
/// rows.
VW_FUNCTION void scatter_record(__global const Lattice* lattice, float4 input, float4 force, int from, int to,
                                __global int4* low, __global int4* high) {
  if (!has_support(lattice, DIM, input)) return;
  const Support support = support_at(lattice, DIM, input);
  VW_ROLLED for (int k = from; k < to; ++k) {
    const float4 on_slice = force * pick(support.weight[DIM - 1], k);
    VW_UNROLL for (int j = 0; j < (DIM == 3 ? 4 : 1); ++j) {
      const int row = support.first + (DIM == 3 ? k * lattice->size[1] + j : k) * lattice->size[0];
      const float4 on_row = DIM == 3 ? on_slice * lane(support.weight[1], j) : on_slice;
      VW_UNROLL for (int i = 0; i < 4; ++i)
          add_quanta(low + row + i, high + row + i, on_row * lane(support.weight[0], i));
    }
  }
}

#if OWN_PLANES
/// For CPUs, whose atomics are slow: one work-item for each frame. The range is of samples.
__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void pull_frames(SERIES_ARGUMENTS,
                                                                         __global const float4* stock,
                                                                         __global int4* low,
                                                                         __global int4* high) {
  const uint frame = (uint)get_global_id(0);
  const uint own = frame * (uint)s->quads;
  for (uint slot = s->random != 0 ? 0 : frame; slot < (s->random != 0 ? (uint)s->slots : frame + 1); ++slot) {
    for (uint n = slot * samples + first; n < slot * samples + end; ++n) {
      if (inputs[n].w != (float)frame) continue;
      const float4 force = (float4)(gradients[n].xyz * gradients[n].w * stock->w, 0.0f);
      scatter_record(&frames->active.lattice, inputs[n], force, 0, 4, low + own, high + own);
    }
  }
}
#else
/// Four work-items for each record.
KERNEL pull_frames(SERIES_ARGUMENTS, __global const float4* stock, __global int4* low, __global int4* high) {
  const uint n = first + (uint)get_global_id(0) / 4;
  if (n >= end || inputs[n].w < 0.0f) return;
  const int slice = (int)get_global_id(0) % 4;
  const uint own = (uint)inputs[n].w * (uint)s->quads;
  const float4 force = (float4)(gradients[n].xyz * gradients[n].w * stock->w, 0.0f);
  scatter_record(&frames->active.lattice, inputs[n], force, slice, slice + 1, low + own, high + own);
}
#endif

KERNEL take_quanta(uint first, uint end, int fresh, __global const float4* stock, __global int4* low,
                   __global int4* high, __global float4* own) {
  const uint n = first + (uint)get_global_id(0);
  if (n >= end) return;
  own[n] = (fresh != 0 ? zero4() : own[n]) + take_sum(low + n, high + n) / stock->w;
}

#endif

/// From the frames' gradients to the knots', with one work-item for each float4 of a knot. The cost of
/// components follows their table.
KERNEL conclude_frames(SERIES_ARGUMENTS, __global const MetricConstants* shared, __global const Blend* blends,
                       __global const float4* stock, __global const float* table, __global const float4* own,
                       __global float4* result) {
  const uint point = first + (uint)get_global_id(0);
  if (point >= end) return;
  const int quads = s->quads;
  __global float4* out = result + HEADER + point;
  __global const float4* in = own + point;
  if (s->blended != 0) {
    for (int knot = 0; knot < s->knots; ++knot) out[knot * quads] = zero4();
    for (int frame = 0; frame < s->frames; ++frame) {
      VW_UNROLL for (int tap = 0; tap < 4; ++tap) out[blends[frame].knot[tap] * quads] +=
          in[frame * quads] * blends[frame].weight[tap];
    }
    in = out;
  }
  float4 mean = zero4();
  for (int knot = 0; knot < (s->subtract_mean != 0 ? s->knots : 0); ++knot) mean += in[knot * quads];
  mean /= (float)s->knots;
  const float each = s->measure == kComponents ? 1.0f : 1.0f / max(stock->y, 1.0f);
  for (int knot = 0; knot < s->knots; ++knot) out[knot * quads] = (in[knot * quads] - mean) * each;
  if (point > 0) return;
  const float cost = s->measure == kComponents ? table[s->frames * (s->frames + 1)] : stock->z * each;
  *(__global Outcome*)result = series_outcome(&shared->sampling, stock->x, stock->y, cost);
}
