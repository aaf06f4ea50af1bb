// One pass of a separable filter. The data are lines of `length` values, `inner` of them side by side. A
// work-item makes WIDTH adjacent values: 4 on a GPU, and 16 on a CPU, whose vectors are the only way to fill
// it.

#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
typedef JOIN(float, WIDTH) Span;
#define load_span(from) JOIN(vload, WIDTH)(0, from)
#define store_span(value, to) JOIN(vstore, WIDTH)(value, 0, to)

typedef struct {
  int first, stride, taps, mirrored;
} Pass;

VW_FUNCTION int source_of(Pass pass, int index, int length) {
  return pass.mirrored != 0 ? mirror(index, length) : min(max(index, 0), length - 1);
}

/// Stores the lanes in [begin, end).
VW_FUNCTION void store_lanes(Span value, int begin, int end, __global float* to) {
  if (begin == 0 && end >= WIDTH) {
    store_span(value, to);
    return;
  }
  float lanes[WIDTH];
  store_span(value, lanes);
  VW_UNROLL for (int i = 0; i < WIDTH; ++i) {
    if (i >= begin && i < end) to[i] = lanes[i];
  }
}

/// For inner >= WIDTH. The last span of a row is read flush with the row's end, and stored in part.
KERNEL filter_across(uint first, uint end, int4 pass_fields, __global const float* taps, int length,
                     int outputs, uint inner, __global const float* in, __global float* out) {
  const uint id = first + (uint)get_global_id(0);
  if (id >= end) return;
  const Pass pass = {pass_fields.x, pass_fields.y, pass_fields.z, pass_fields.w};
  const uint spans = (inner + WIDTH - 1) / WIDTH;
  const uint row = id / spans;
  const uint outer = row / (uint)outputs;
  const uint wanted = (id - row * spans) * WIDTH;
  const uint x = min(wanted, inner - WIDTH);
  const int start = pass.first + (int)(row - outer * (uint)outputs) * pass.stride;
  __global const float* lines = in + (outer * (uint)length * inner + x);
  Span sum = 0.0f;
  for (int k = 0; k < pass.taps; ++k)
    sum += load_span(lines + (uint)source_of(pass, start + k, length) * inner) * taps[k];
  store_lanes(sum, (int)(wanted - x), WIDTH, out + (row * inner + x));
}

/// For any `inner`, and meant for 1: a work-item makes WIDTH successive outputs of one line.
KERNEL filter_along(uint first, uint end, int4 pass_fields, __global const float* taps, int length,
                    int outputs, uint inner, __global const float* in, __global float* out) {
  const uint id = first + (uint)get_global_id(0);
  if (id >= end) return;
  const Pass pass = {pass_fields.x, pass_fields.y, pass_fields.z, pass_fields.w};
  const uint spans = ((uint)outputs + WIDTH - 1) / WIDTH;
  const uint line = id / spans;
  const uint outer = line / inner;
  const int x = (int)(id - line * spans) * WIDTH;
  __global const float* from = in + (outer * (uint)length * inner + (line - outer * inner));
  __global float* to = out + ((outer * (uint)outputs + (uint)x) * inner + (line - outer * inner));
  const bool adjacent = pass.stride == 1 && inner == 1;
  float lanes[WIDTH];
  Span sum = 0.0f;
  for (int k = 0; k < pass.taps; ++k) {
    const int start = pass.first + x * pass.stride + k;
    Span values;
    if (adjacent && start >= 0 && start + WIDTH <= length) {
      values = load_span(from + start);
    } else {
      VW_UNROLL for (int i = 0; i < WIDTH; ++i) lanes[i] =
          from[(uint)source_of(pass, start + i * pass.stride, length) * inner];
      values = load_span(lanes);
    }
    sum += values * taps[k];
  }
  if (inner == 1) {
    store_lanes(sum, 0, outputs - x, to);
    return;
  }
  store_span(sum, lanes);
  VW_UNROLL for (int i = 0; i < WIDTH; ++i) {
    if (x + i < outputs) to[(uint)i * inner] = lanes[i];
  }
}
