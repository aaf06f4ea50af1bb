// One pass of a separable filter. The data are lines of `length` values, `inner` of them side by side. Every
// kernel adds the taps in the same order, so a voxel does not depend on which of them makes it. The taps have
// RUN - 1 zeros before and after them.

typedef struct {
  int first, stride, taps, mirrored;
} Pass;

#define PASS_ARGUMENTS                                                                            \
  uint first, uint end, int4 pass_fields, __global const float *restrict padded_taps, int length, \
      int outputs, uint inner, __global const float *restrict in, __global float *restrict out
#define PASS \
  { pass_fields.x, pass_fields.y, pass_fields.z, pass_fields.w }
#define TAP(k) padded_taps[RUN - 1 + (k)]

VW_FUNCTION int source_of(Pass pass, int index, int length) {
  return pass.mirrored != 0 ? mirror(index, length) : min(max(index, 0), length - 1);
}

/// A work-item takes WIDTH adjacent lines: one on a GPU, and 16 on a CPU, whose vectors are the only way to
/// fill it.
#if WIDTH == 1
typedef float Span;
#define load_span(from) *(from)
VW_FUNCTION void store_lanes(Span value, int begin, int end, __global float* to) { *to = value; }
#else
typedef float16 Span;
#define load_span(from) vload16(0, from)
/// Stores the lanes in [begin, end).
VW_FUNCTION void store_lanes(Span value, int begin, int end, __global float* to) {
  if (begin == 0 && end >= WIDTH) {
    vstore16(value, 0, to);
    return;
  }
  float lanes[WIDTH];
  vstore16(value, 0, lanes);
  for (int i = begin; i < min(end, WIDTH); ++i) to[i] = lanes[i];
}
#endif

/// RUN successive outputs of adjacent lines, from `output` on. Without a stride, each input is read once for
/// all.
VW_FUNCTION void filter_run(Pass pass, __global const float* padded_taps, int length, int output, uint inner,
                            __global const float* lines, Span* sums) {
  VW_UNROLL for (int j = 0; j < RUN; ++j) sums[j] = 0.0f;
  const int start = pass.first + output * pass.stride;
  if (pass.stride == 1) {
    for (int k = 0; k < pass.taps + RUN - 1; ++k) {
      const Span value = load_span(lines + (uint)source_of(pass, start + k, length) * inner);
      VW_UNROLL for (int j = 0; j < RUN; ++j) sums[j] += value * TAP(k - j);
    }
    return;
  }
  for (int k = 0; k < pass.taps; ++k) {
    VW_UNROLL for (int j = 0; j < RUN; ++j) sums[j] +=
        load_span(lines + (uint)source_of(pass, start + j * pass.stride + k, length) * inner) * TAP(k);
  }
}

/// For inner >= WIDTH. The last span of a row is read flush with the row's end, and stored in part.
/// Work-items go through a strip of `strip` spans before the next, so that what they share is still in a
/// cache.
KERNEL filter_across(PASS_ARGUMENTS, uint strip) {
  const uint id = first + (uint)get_global_id(0);
  if (id >= end) return;
  const Pass pass = PASS;
  const uint runs = ((uint)outputs + RUN - 1) / RUN;
  const uint strips = (inner + strip * WIDTH - 1) / (strip * WIDTH);
  const uint run = id / strip;
  const uint column = run / runs;
  const uint outer = column / strips;
  const uint wanted = ((column - outer * strips) * strip + (id - run * strip)) * WIDTH;
  if (wanted >= inner) return;
  const uint x = min(wanted, inner - WIDTH);
  const int output = (int)(run - column * runs) * RUN;
  Span sums[RUN];
  filter_run(pass, padded_taps, length, output, inner, in + (outer * (uint)length * inner + x), sums);
  VW_UNROLL for (int j = 0; j < RUN; ++j) {
    if (output + j < outputs)
      store_lanes(sums[j], (int)(wanted - x), WIDTH,
                  out + ((outer * (uint)outputs + (uint)(output + j)) * inner + x));
  }
}

/// For inner = 1. The inputs of a segment of `each` outputs are staged first, with their edges: by a
/// work-group in local memory or, on a CPU, by one work-item.
KERNEL filter_along(PASS_ARGUMENTS, int each) {
  const Pass pass = PASS;
  const uint id = first + (uint)(CPU_FORM ? get_global_id(0) : get_group_id(0));
  const uint segments = (uint)((outputs + each - 1) / each);
  const uint line = id / segments;
  const int output = (int)(id - line * segments) * each;
  const int count = min(each, outputs - output);
  const int start = pass.first + output * pass.stride;
  const int reach = (count - 1) * pass.stride + pass.taps;
  __global const float* from = in + line * (uint)length;
  __global float* to = out + (line * (uint)outputs + (uint)output);
#if CPU_FORM
  if (id >= end) return;
  float staged[STAGE + RUN * WIDTH];
  for (int i = 0; i < reach + RUN * WIDTH - 1;) {
    if (start + i >= 0 && start + i + WIDTH <= length && i + WIDTH <= STAGE) {
      vstore16(load_span(from + (start + i)), 0, staged + i);
      i += WIDTH;
    } else if (i >= reach && i + WIDTH <= STAGE) {
      vstore16((Span)(0.0f), 0, staged + i);
      i += WIDTH;
    } else {
      staged[i] = from[source_of(pass, start + i, length)];
      ++i;
    }
  }
  for (int x = 0; x < count && pass.stride == 1; x += RUN * WIDTH) {
    Span sums[RUN];
    VW_UNROLL for (int j = 0; j < RUN; ++j) sums[j] = 0.0f;
    for (int k = 0; k < pass.taps; ++k) {
      VW_UNROLL for (int j = 0; j < RUN; ++j) sums[j] += load_span(staged + (x + j * WIDTH + k)) * TAP(k);
    }
    VW_UNROLL for (int j = 0; j < RUN; ++j)
        store_lanes(sums[j], 0, count - x - j * WIDTH, to + (x + j * WIDTH));
  }
  for (int x = 0; x < count && pass.stride != 1; ++x) {
#else
  __local float staged[STAGE];
  for (int i = item(); i < reach; i += GROUP) staged[i] = from[source_of(pass, start + i, length)];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int x = item(); x < count; x += GROUP) {
#endif
    float sum = 0.0f;
    for (int k = 0; k < pass.taps; ++k) sum += staged[x * pass.stride + k] * TAP(k);
    to[x] = sum;
  }
}

/// For any shape and any number of taps: a work-item makes one value.
KERNEL filter_singly(PASS_ARGUMENTS) {
  const uint id = first + (uint)get_global_id(0);
  if (id >= end) return;
  const Pass pass = PASS;
  const uint row = id / inner;
  const uint outer = row / (uint)outputs;
  const int start = pass.first + (int)(row - outer * (uint)outputs) * pass.stride;
  __global const float* line = in + (outer * (uint)length * inner + (id - row * inner));
  float sum = 0.0f;
  for (int k = 0; k < pass.taps; ++k) sum += line[(uint)source_of(pass, start + k, length) * inner] * TAP(k);
  out[id] = sum;
}

#if !CPU_FORM
/// The same filter, without a stride, along y and then x, in planes of `inner` by `length`. A work-group
/// makes RUN rows of `each` columns, and keeps what lies between the two passes in local memory.
KERNEL filter_planes(PASS_ARGUMENTS, int each) {
  __local float staged[RUN][STAGE / RUN];
  const Pass pass = PASS;
  const uint id = first + (uint)get_group_id(0);
  const uint across = (inner + (uint)each - 1) / (uint)each;
  const uint down = ((uint)length + RUN - 1) / RUN;
  const uint band = id / across;
  const uint plane = band / down;
  const int left = (int)(id - band * across) * each;
  const int top = (int)(band - plane * down) * RUN;
  const int count = min(each, (int)inner - left);
  float sums[RUN];
  for (int i = item(); i < count + pass.taps - 1; i += GROUP) {
    const uint x = (uint)source_of(pass, left + pass.first + i, (int)inner);
    filter_run(pass, padded_taps, length, top, inner, in + (plane * (uint)length * inner + x), sums);
    VW_UNROLL for (int j = 0; j < RUN; ++j) staged[j][i] = sums[j];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int x = item(); x < count; x += GROUP) {
    VW_UNROLL for (int j = 0; j < RUN; ++j) sums[j] = 0.0f;
    for (int k = 0; k < pass.taps; ++k) {
      VW_UNROLL for (int j = 0; j < RUN; ++j) sums[j] += staged[j][x + k] * TAP(k);
    }
    VW_UNROLL for (int j = 0; j < RUN; ++j) {
      if (top + j < length)
        out[(plane * (uint)length + (uint)(top + j)) * inner + (uint)(left + x)] = sums[j];
    }
  }
}
#endif
