// What portable/dense.h needs: a work-item makes one voxel.

typedef float Lanes;
#define all(x) (x)
#define root sqrt
#define larger fmax
#define smaller fmin
#define exponential exp

typedef struct {
  int4 size;  ///< The last is the number of voxels, which is also the way from one channel to the next.
  int at, x, y, z;
} VoxelBatch;

typedef struct {
  int at, next_row, next_plane;
  float tx, ty, tz;
} Cell;

VW_FUNCTION float get(VoxelBatch s, __global const float* layers, int channel) {
  return layers[channel * s.size.w + s.at];
}
VW_FUNCTION void put(VoxelBatch s, __global float* layers, int channel, float value) {
  layers[channel * s.size.w + s.at] = value;
}

VW_FUNCTION float near(VoxelBatch s, __global const float* layers, int channel, int dx, int dy, int dz) {
  int at = channel * s.size.w + s.at;
  if (dx != 0) at += min(max(dx, -s.x), s.size.x - 1 - s.x);
  if (dy != 0) at += min(max(dy, -s.y), s.size.y - 1 - s.y) * s.size.x;
  if (dz != 0) at += min(max(dz, -s.z), s.size.z - 1 - s.z) * s.size.x * s.size.y;
  return layers[at];
}

VW_FUNCTION int cell_on_axis(float position, int length, float* fraction) {
  const float held = position > 0.0f ? min(position, (float)(length - 1)) : 0.0f;
  const int first = min((int)held, max(length - 2, 0));
  *fraction = held - (float)first;
  return first;
}

VW_FUNCTION void find_cell(VoxelBatch s, const float* shift, Cell* cell) {
  const int x = cell_on_axis((float)s.x + shift[0], s.size.x, &cell->tx);
  const int y = cell_on_axis((float)s.y + shift[1], s.size.y, &cell->ty);
  const int z = DIM == 3 ? cell_on_axis((float)s.z + shift[2], s.size.z, &cell->tz) : 0;
  cell->at = (z * s.size.y + y) * s.size.x + x;
  cell->next_row = s.size.y > 1 ? s.size.x : 0;
  cell->next_plane = s.size.z > 1 ? s.size.x * s.size.y : 0;
}

VW_FUNCTION float between(float from, float to, float t) { return from + (to - from) * t; }

VW_FUNCTION float read_square(const Cell* cell, __global const float* at) {
  return between(between(at[0], at[1], cell->tx),
                 between(at[cell->next_row], at[cell->next_row + 1], cell->tx), cell->ty);
}

VW_FUNCTION float read_cell(VoxelBatch s, const Cell* cell, __global const float* layers, int channel) {
  __global const float* at = layers + (channel * s.size.w + cell->at);
  const float lower = read_square(cell, at);
  return DIM == 3 ? between(lower, read_square(cell, at + cell->next_plane), cell->tz) : lower;
}

#define Input __global const float*
#define Output __global float*
#define OPERATOR(name) VW_FUNCTION void name##_at
#define BATCH VoxelBatch
#define LAYERS(number) layers##number
#define CONSTANT(number) lane(constants, number)

VW_FUNCTION VoxelBatch batch_at(int4 size, uint at) {
  const uint row = at / (uint)size.x;
  const uint z = DIM == 3 ? row / (uint)size.y : 0;
  const VoxelBatch s = {size, (int)at, (int)(at - row * size.x), (int)(row - z * size.y), (int)z};
  return s;
}

/// The last pass of a smoothing, along z, which an operator does for its own voxel of its first operand.
/// `due` holds the offset of the first tap, the number of taps, where they start, and the number of channels.
VW_FUNCTION void smooth_along_z(VoxelBatch s, int4 due, __global const float* taps, Input unsmoothed,
                                Output smoothed) {
  VW_ROLLED for (int channel = 0; channel < due.w; ++channel) {
    float sum = 0.0f;
    for (int k = 0; k < due.y; ++k) {
      const int z = min(max(s.z + due.x + k, 0), s.size.z - 1);
      sum += unsmoothed[channel * s.size.w + s.at + (z - s.z) * s.size.x * s.size.y] * taps[due.z + k];
    }
    put(s, smoothed, channel, sum);
  }
}

#define ENTRY(name, arguments)                                                                           \
  KERNEL name(uint first, uint end, int4 size, float4 constants, int4 due, Input taps, Input unsmoothed, \
              Output layers0, Output layers1, Output layers2, Output layers3, Output layers4) {          \
    const uint at = first + (uint)get_global_id(0);                                                      \
    if (at >= end) return;                                                                               \
    const VoxelBatch s = batch_at(size, at);                                                             \
    if (DIM == 3 && !CPU_FORM) smooth_along_z(s, due, taps, unsmoothed, layers0);                        \
    name##_at arguments;                                                                                 \
  }

/// A work-group adds up `each` voxels.
KERNEL add_up(uint first, uint end, int count, int each, __global const float* voxels, __global float* sums) {
  __local float2 scratch[GROUP];
  const int part = (int)(first + (uint)get_group_id(0));
  float sum = 0.0f;
  for (int at = part * each + item(); at < min(count, (part + 1) * each); at += GROUP) sum += voxels[at];
  sum = group_sum(sum, scratch);
  if (item() == 0) sums[part] = sum;
}
