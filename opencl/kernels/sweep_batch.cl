// What portable/sweeps.h needs. A work-group takes one part of the voxels, and leaves that part's totals.

typedef float Lanes;
typedef int Truth;
#define all(x) (x)
#define both(p, q) ((p) && (q))
#define pick(p, yes, no) ((p) ? (yes) : (no))
#define holds_everywhere(p) (p)
#define holds_nowhere(p) (!(p))
#define root sqrt
#define larger fmax
#define smaller fmin
#define whole_part floor
#define multiply_add(a, b, c) ((a) * (b) + (c))

typedef struct {
  int4 size;  ///< The last is the number of voxels, which is also the way from one channel to the next.
  int at, x, y, z;
} VoxelBatch;

VW_FUNCTION VoxelBatch voxel_at(int4 size, int at) {
  const int row = (int)((uint)at / (uint)size.x);
  const int z = DIM == 3 ? (int)((uint)row / (uint)size.y) : 0;
  const VoxelBatch s = {size, at, at - row * size.x, row - z * size.y, z};
  return s;
}

VW_FUNCTION float index_of(VoxelBatch s, int axis) {
  return (float)(axis == 0 ? s.x : axis == 1 ? s.y : s.z);
}
VW_FUNCTION float get(VoxelBatch s, __global const float* layers, int channel) {
  return layers[channel * s.size.w + s.at];
}
VW_FUNCTION void put(VoxelBatch s, __global float* layers, int channel, float value) {
  layers[channel * s.size.w + s.at] = value;
}
VW_FUNCTION float near(VoxelBatch s, __global const float* layers, int axis, int by) {
  return layers[clamp(s.at + by * (axis == 0   ? 1
                                   : axis == 1 ? s.size.x
                                               : s.size.x * s.size.y),
                      0, s.size.w - 1)];
}

typedef struct {
  int at, next_column, next_row, next_plane;
  float tx, ty, tz;
} Cell;

VW_FUNCTION int cell_on_axis(float position, int length, float* fraction) {
  const float held = position > 0.0f ? min(position, (float)(length - 1)) : 0.0f;
  const int first = min((int)held, max(length - 2, 0));
  *fraction = held - (float)first;
  return first;
}

VW_FUNCTION void cell_at(int4 size, float x, float y, float z, Cell* cell) {
  const int plane = DIM == 3 ? cell_on_axis(z, size.z, &cell->tz) : 0;
  cell->at =
      (plane * size.y + cell_on_axis(y, size.y, &cell->ty)) * size.x + cell_on_axis(x, size.x, &cell->tx);
  cell->next_column = size.x > 1 ? 1 : 0;
  cell->next_row = size.y > 1 ? size.x : 0;
  cell->next_plane = size.z > 1 ? size.x * size.y : 0;
}

VW_FUNCTION float blend(float from, float to, float t) { return from + (to - from) * t; }

VW_FUNCTION float read_square(const Cell* cell, __global const float* at) {
  __global const float* below = at + cell->next_row;
  return blend(blend(at[0], at[cell->next_column], cell->tx),
               blend(below[0], below[cell->next_column], cell->tx), cell->ty);
}

VW_FUNCTION float read_cell(const Cell* cell, __global const float* voxels) {
  const float lower = read_square(cell, voxels + cell->at);
  return DIM == 3 ? blend(lower, read_square(cell, voxels + cell->at + cell->next_plane), cell->tz) : lower;
}

VW_FUNCTION void find_cell(VoxelBatch s, const float* shift, Cell* cell) {
  cell_at(s.size, (float)s.x + shift[0], (float)s.y + shift[1], (float)s.z + shift[2], cell);
}

VW_FUNCTION void read_field(VoxelBatch s, const Cell* cell, __global const float* layers, float* vector) {
  VW_UNROLL for (int axis = 0; axis < DIM; ++axis) vector[axis] = read_cell(cell, layers + axis * s.size.w);
}

VW_FUNCTION void find_in(const SweepSource* source, const float* at, Cell* cell) {
  cell_at((int4)(source->size[0], source->size[1], source->size[2], 0), at[0], at[1], at[2], cell);
}

VW_FUNCTION void read_in(const SweepSource* source, const Cell* cell, __global const float* array,
                         int channels, float* values) {
  VW_UNROLL for (int channel = 0; channel < 3; ++channel) {
    if (channel < channels)
      values[channel] =
          read_cell(cell, array + channel * source->size[0] * source->size[1] * source->size[2]);
  }
}

VW_FUNCTION float nearest_in(const SweepSource* source, const float* at, __global const float* array) {
  int offset = 0;
  VW_UNROLL for (int axis = DIM - 1; axis >= 0; --axis) {
    const float held = at[axis] > 0.0f ? min(at[axis] + 0.5f, (float)(source->size[axis] - 1)) : 0.0f;
    offset = offset * source->size[axis] + (int)held;
  }
  return array[offset];
}

VW_FUNCTION void look_up(__global const float* table, float entry, float* four) {
  VW_UNROLL for (int i = 0; i < 4; ++i) four[i] = table[4 * (int)entry + i];
}

/// A work-item gathers the samples that share a cell, as a background's do, before it touches memory.
typedef struct {
  float sum[kMostSweepSums];
  float largest[kMostSweepMaxima];
  int cell[2];
  uint4 weights[2];
  __global uint* counts;  ///< The low and the high word of each bin.
} Tally;

VW_FUNCTION void add_up(Tally* t, int slot, float value) { t->sum[slot] += value; }
VW_FUNCTION void note_largest(Tally* t, int slot, float value) {
  t->largest[slot] = fmax(t->largest[slot], value);
}

VW_FUNCTION void add_count(__global uint* words, uint count) {
  if (count != 0 && atomic_add(words, count) > ~count) atomic_inc(words + 1);
}

VW_FUNCTION void end_run(Tally* t, int histogram) {
  __global uint* words = t->counts + 2 * (t->cell[histogram] - 1);
  add_count(words, t->weights[histogram].x);
  add_count(words + 2, t->weights[histogram].y);
  add_count(words + 4, t->weights[histogram].z);
  add_count(words + 6, t->weights[histogram].w);
  t->weights[histogram] = (uint4)(0);
}

VW_FUNCTION void count_in(Tally* t, int histogram, float cell, const float* weights) {
  // The second weight is the first to come near the end of its word, or else the third.
  if ((int)cell != t->cell[histogram] || (t->weights[histogram].y | t->weights[histogram].z) >> 31 != 0)
    end_run(t, histogram);
  t->cell[histogram] = (int)cell;
  t->weights[histogram] += convert_uint4((float4)(weights[0], weights[1], weights[2], weights[3]) + 0.5f);
}

VW_FUNCTION void start_tally(Tally* t, __global uint* counts) {
  VW_UNROLL for (int i = 0; i < kMostSweepSums; ++i) t->sum[i] = 0.0f;
  VW_UNROLL for (int i = 0; i < 2; ++i) {
    t->largest[i] = -INFINITY;
    t->cell[i] = 1;
    t->weights[i] = (uint4)(0);
  }
  t->counts = counts;
}

/// The work-items' totals are added in a fixed order, so they repeat exactly.
VW_FUNCTION void end_tally(Tally* t, int sums, int maxima, int histograms, __local float* scratch,
                           __global float* totals) {
  VW_UNROLL for (int i = 0; i < 2; ++i) {
    if (i < histograms) end_run(t, i);
    if (i < maxima) scratch[(sums + i) * GROUP + item()] = t->largest[i];
  }
  VW_UNROLL for (int i = 0; i < kMostSweepSums; ++i) {
    if (i < sums) scratch[i * GROUP + item()] = t->sum[i];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int slot = item(); slot < sums + maxima; slot += GROUP) {
    float total = scratch[slot * GROUP];
    for (int i = 1; i < GROUP; ++i)
      total = slot < sums ? total + scratch[slot * GROUP + i] : fmax(total, scratch[slot * GROUP + i]);
    totals[slot] = total;
  }
}

#define Input __global const float*
#define Output __global float*
#define HELPER(type) VW_FUNCTION type
#define SWEEP(name) VW_FUNCTION void name##_at
#define BATCH VoxelBatch
#define TOTALS Tally*
#define SETTINGS const SweepSettings*
#define LAYERS(number) layers##number

/// The program defines each sweep's number of sums, maxima and histograms.
#define ENTRY(name, locate, fetch, arguments)                                                                \
  KERNEL name(uint first, uint end, int4 size, int each, SweepSettings settings, Output layers0,             \
              Output layers1, Output layers2, Output layers3, Output layers4, Output layers5, Output totals, \
              __global uint* counts) {                                                                       \
    __local float scratch[(name##_sums + name##_maxima) * GROUP + 1];                                        \
    const int part = (int)(first + (uint)get_group_id(0));                                                   \
    const SweepSettings* k = &settings;                                                                      \
    Tally tally;                                                                                             \
    Tally* t = &tally;                                                                                       \
    start_tally(t, counts + part % COPIES * name##_histograms * 2 * k->bins * k->bins);                      \
    const int stop = part * each + min(each, size.w - part * each);                                          \
    for (int at = part * each + item(); at < stop; at += GROUP) {                                            \
      const VoxelBatch s = voxel_at(size, at);                                                               \
      Landing l[1];                                                                                          \
      locate;                                                                                                \
      fetch;                                                                                                 \
      name##_at arguments;                                                                                   \
    }                                                                                                        \
    end_tally(t, name##_sums, name##_maxima, name##_histograms, scratch,                                     \
              totals + part * (name##_sums + name##_maxima));                                                \
  }

KERNEL clear_counts(uint first, uint end, __global uint* counts) {
  const uint at = first + (uint)get_global_id(0);
  if (at < end) counts[at] = 0;
}

/// `low` and `high` are the first and the last inner voxel.
KERNEL hold_edges(uint first, uint end, int4 size, int4 low, int4 high, int channels, Output layers) {
  const uint at = first + (uint)get_global_id(0);
  if (at >= end) return;
  const VoxelBatch s = voxel_at(size, (int)at);
  const int4 held = clamp((int4)(s.x, s.y, s.z, 0), low, high);
  const int from = (held.z * size.y + held.y) * size.x + held.x;
  if (from == s.at) return;
  for (int channel = 0; channel < channels; ++channel)
    put(s, layers, channel, layers[channel * size.w + from]);
}

/// `shape` is the size before the axis, its inputs, its outputs, and the taps. `pitch` is the way from one
/// channel to the next in `from` and in `to`, the number of channels, and whether there are divisors.
KERNEL apply_band(uint first, uint end, int4 shape, int4 pitch, Input rows, Input from, Output to,
                  Input divisors) {
  const uint at = first + (uint)get_global_id(0);
  if (at >= end) return;
  const int line = (int)at / shape.x;
  __global const float* row = rows + line % shape.z * (shape.w + 1);
  const int start = (line / shape.z * shape.y + (int)row[0]) * shape.x + (int)at % shape.x;
  for (int channel = 0; channel < pitch.z; ++channel) {
    float sum = 0.0f;
    for (int tap = 0; tap < shape.w; ++tap)
      sum += row[1 + tap] * from[channel * pitch.x + start + tap * shape.x];
    if (pitch.w != 0) sum = divisors[at] > 0.0f ? sum / divisors[at] : 0.0f;
    to[channel * pitch.y + (int)at] = sum;
  }
}
