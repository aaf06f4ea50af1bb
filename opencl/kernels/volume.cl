// Reading a volume. Its rows are spread over PARTS buffers, which hold all of it or one box of it.

typedef struct {
  int4 size;   ///< Of the whole image.
  int4 start;  ///< Of the box that is held.
  int4 held;   ///< The box's size; then the number of rows in each buffer.
} VolumeShape;

typedef struct {
  VolumeShape shape;
  __global const float* part[PARTS];
} Volume;

#if PARTS == 1
#define EACH_PART(prefix, v) prefix v##0
#else
#define EACH_PART(prefix, v) \
  prefix v##0, prefix v##1, prefix v##2, prefix v##3, prefix v##4, prefix v##5, prefix v##6, prefix v##7
#endif
#define VOLUME_ARGUMENTS(v) int4 v##_size, int4 v##_start, int4 v##_held, EACH_PART(__global const float*, v)
#define VOLUME_OF(v)                                    \
  {                                                     \
    {v##_size, v##_start, v##_held}, { EACH_PART(, v) } \
  }

/// The first voxel that is held of a row.
VW_FUNCTION __global const float* row_of(const Volume* v, int y, int z) {
  uint row = (uint)(z - v->shape.start.z) * (uint)v->shape.held.y + (uint)(y - v->shape.start.y);
  __global const float* part = v->part[0];
  VW_UNROLL for (int p = 1; p < PARTS; ++p) {
    const bool later = row >= (uint)v->shape.held.w;
    part = later ? v->part[p] : part;
    row -= later ? (uint)v->shape.held.w : 0;
  }
  return part + row * (uint)v->shape.held.x;
}

VW_FUNCTION float voxel_of(const Volume* v, int4 at) {
  return row_of(v, at.y, at.z)[at.x - v->shape.start.x];
}

VW_FUNCTION bool on_volume(const Volume* v, float4 at) {
  const float4 end = convert_float4(v->shape.size) - 0.5f;
  return at.x >= -0.5f && at.x < end.x && at.y >= -0.5f && at.y < end.y && at.z >= -0.5f && at.z < end.z;
}

/// Asks a CPU's caches for the rows around a position on a volume that is held whole. OpenCL's own prefetch()
/// does nothing on PoCL, and a GPU has other work-items to run while one waits.
VW_FUNCTION void fetch_soon(const Volume* v, int dim, float4 at) {
#if CPU_FORM && defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
  if (!on_volume(v, at)) return;
  const int4 first = convert_int4(at);
  const int4 next = min(first + 1, v->shape.size - 1);
  VW_UNROLL for (int row = 0; row < 2 * (dim - 1); ++row) __builtin_prefetch((
      const void*)(size_t)(row_of(v, row % 2 == 0 ? first.y : next.y, row < 2 ? first.z : next.z) + first.x));
#endif
}

/// The nearest voxel in w and, if asked for, central differences in x, y and z.
VW_FUNCTION float4 nearest(const Volume* v, bool differences, float4 at) {
  const int4 last = v->shape.size - 1;
  const int4 voxel = min(convert_int4(at + 0.5f), last);
  float4 result = (float4)(0.0f, 0.0f, 0.0f, voxel_of(v, voxel));
  if (differences) {
    const int4 after = min(voxel + 1, last);
    const int4 before = max(voxel - 1, 0);
    result.x = voxel_of(v, (int4)(after.x, voxel.yzw)) - voxel_of(v, (int4)(before.x, voxel.yzw));
    result.y =
        voxel_of(v, (int4)(voxel.x, after.y, voxel.zw)) - voxel_of(v, (int4)(voxel.x, before.y, voxel.zw));
    result.z = voxel_of(v, (int4)(voxel.xy, after.z, 0)) - voxel_of(v, (int4)(voxel.xy, before.z, 0));
    result.xyz *= 0.5f;
  }
  return result;
}

VW_FUNCTION float sum4(float4 v) { return (v.x + v.y) + (v.z + v.w); }
/// Lane k, picked by arithmetic, which keeps the vector in registers.
VW_FUNCTION float pick(float4 v, int k) { return sum4(select((float4)(0.0f), v, (int4)(0, 1, 2, 3) == k)); }
VW_FUNCTION float4 first_four(const float* taps) { return (float4)(taps[0], taps[1], taps[2], taps[3]); }

/// Takes the first tap and moves the others up. Indexing by a loop counter would move the array to memory.
VW_FUNCTION float take_tap(float* taps) {
  const float first = taps[0];
  VW_UNROLL for (int i = 1; i < kMaxTaps; ++i) taps[i - 1] = taps[i];
  return first;
}

/// Order 1, as differences, so that equal voxels give exactly their value.
VW_FUNCTION float4 interpolate_linearly(const Volume* v, int dim, float4 at) {
  const int4 size = v->shape.size;
  const float4 cell = floor(at);
  const float4 t = at - cell;
  const int4 first = convert_int4(cell);
  const int left = mirror(first.x, size.x) - v->shape.start.x;
  const int right = mirror(first.x + 1, size.x) - v->shape.start.x;
  float4 planes[2] = {zero4(), zero4()};
  VW_UNROLL for (int k = 0; k < dim - 1; ++k) {
    __global const float* near = row_of(v, mirror(first.y, size.y), mirror(first.z + k, size.z));
    __global const float* far = row_of(v, mirror(first.y + 1, size.y), mirror(first.z + k, size.z));
    const float2 start = (float2)(near[left], far[left]);
    const float2 along_x = (float2)(near[right], far[right]) - start;
    const float2 rows = start + along_x * t.x;
    planes[k] = (float4)(along_x.x + (along_x.y - along_x.x) * t.y, rows.y - rows.x, 0.0f,
                         rows.x + (rows.y - rows.x) * t.y);
  }
  if (dim == 2) return planes[0];
  float4 result = planes[0] + (planes[1] - planes[0]) * t.z;
  result.z = planes[1].w - planes[0].w;
  return result;
}

/// The value of a spline in w, and its gradient in x, y and z. The compiler drops what the caller ignores.
VW_FUNCTION float4 interpolate(const Volume* v, int dim, int order, float4 at) {
  if (order == 0) return nearest(v, false, at);
  if (order == 1) return interpolate_linearly(v, dim, at);
  const int4 size = v->shape.size;
  const Taps x = spline_taps(order, at.x);
  const Taps y = spline_taps(order, at.y);
  Taps z = spline_taps(dim == 3 ? order : 0, at.z);
  int column[kMaxTaps];
  int row[kMaxTaps];
  VW_UNROLL for (int i = 0; i < kMaxTaps; ++i) {
    column[i] = mirror(x.first + min(i, order), size.x) - v->shape.start.x;
    row[i] = mirror(y.first + min(i, order), size.y);
  }

  // The first four taps along x are summed last, as vectors; orders 4 and 5 carry two more.
  const bool adjacent = order >= 3 && x.first >= 0 && x.first + 3 < size.x;
  float4 sum[3] = {zero4(), zero4(), zero4()};
  float2 rest[3] = {(float2)(0.0f), (float2)(0.0f), (float2)(0.0f)};
  VW_ROLLED for (int k = 0; k <= (dim == 3 ? order : 0); ++k) {
    const float z_weight = take_tap(z.weight);
    const float z_slope = take_tap(z.slope);
    const int plane = mirror(z.first + k, size.z);
    VW_UNROLL for (int j = 0; j < kMaxTaps; ++j) {
      if (j > order) break;
      __global const float* line = row_of(v, row[j], plane);
      const float4 four = adjacent
                              ? vload4(0, line + column[0])
                              : (float4)(line[column[0]], line[column[1]], line[column[2]], line[column[3]]);
      const float factor[3] = {y.weight[j] * z_weight, y.slope[j] * z_weight, y.weight[j] * z_slope};
      VW_UNROLL for (int n = 0; n < 3; ++n) {
        sum[n] += four * factor[n];
        if (order > 3) rest[n] += (float2)(line[column[4]], line[column[5]]) * factor[n];
      }
    }
  }
  const float4 weights = first_four(x.weight);
  float4 result = (float4)(sum4(sum[0] * first_four(x.slope)), sum4(sum[1] * weights), sum4(sum[2] * weights),
                           sum4(sum[0] * weights));
  VW_UNROLL for (int i = 4; i < kMaxTaps; ++i) {
    if (i > order) break;
    const float4 taps = i == 4 ? (float4)(rest[0].x, rest[1].x, rest[2].x, rest[0].x)
                               : (float4)(rest[0].y, rest[1].y, rest[2].y, rest[0].y);
    result += taps * (float4)(x.slope[i], x.weight[i], x.weight[i], x.weight[i]);
  }
  return result;
}
