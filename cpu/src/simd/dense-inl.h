// The operators of portable/dense.h, a vector of voxels at a time.

namespace dense {

using Lanes = V;

template <int kDim>
struct VoxelBatch {
  VolumeView shape;
  std::int64_t pitch;  ///< From one channel to the next.
  std::int64_t at;
  int x, y, z;
  std::int64_t beside[2][2];  ///< From this row to those before and after it along y and z, holding the edge.
};

template <int kDim>
HWY_INLINE V get(const VoxelBatch<kDim>& s, const float* layers, int channel) {
  return hn::LoadU(df, layers + channel * s.pitch + s.at);
}

template <int kDim>
HWY_INLINE void put(const VoxelBatch<kDim>& s, float* layers, int channel, V value) {
  hn::Store(value, df, layers + channel * s.pitch + s.at);
}

HWY_NOINLINE inline V read_over_edge(const float* row, int x, int length) {
  alignas(32) float lanes[kLanes];
  for (int i = 0; i < kLanes; ++i) lanes[i] = row[std::clamp(x + i, 0, length - 1)];
  return hn::Load(df, lanes);
}

template <int kDim>
HWY_INLINE V near(const VoxelBatch<kDim>& s, const float* layers, int channel, int dx, int dy, int dz) {
  const auto& size = s.shape.size;
  const float* at = layers + channel * s.pitch + s.at;
  const auto way = [&](int axis, int from, int by, std::int64_t stride) {
    if (by == 1 || by == -1) return s.beside[axis - 1][by > 0 ? 1 : 0];
    return by == 0 ? 0 : (std::clamp(from + by, 0, size[axis] - 1) - from) * stride;
  };
  at += way(1, s.y, dy, size[0]) + way(2, s.z, dz, s.shape.plane);
  if (dx == 0) return hn::LoadU(df, at);
  if (HWY_LIKELY(dx < 0 ? s.x + dx >= 0 : s.x + dx + kLanes <= size[0])) return hn::LoadU(df, at + dx);
  if (dx != 1 && dx != -1) return read_over_edge(at - s.x, s.x + dx, size[0]);
  const V held = hn::Min(hn::Max(hn::Iota(df, static_cast<float>(dx)), all(0)), all(kLanes - 1));
  return hn::TableLookupLanes(hn::LoadU(df, at), hn::IndicesFromVec(df, hn::ConvertTo(di, held)));
}

template <int kDim>
HWY_INLINE void find_cell(const VoxelBatch<kDim>& s, const V (&shift)[3], Cells<kDim>* cell) {
  cell->locate(s.shape, {hn::Iota(df, 0) + all(static_cast<float>(s.x)) + shift[0],
                         all(static_cast<float>(s.y)) + shift[1], all(static_cast<float>(s.z)) + shift[2]});
}

template <int kDim>
HWY_INLINE V read_cell(const VoxelBatch<kDim>& s, const Cells<kDim>* cell, const float* layers, int channel) {
  const float* voxels = layers + channel * s.pitch;
  return cell->are_in_a_row() ? cell->read_in_a_row(s.shape, voxels) : cell->read(s.shape, voxels);
}

HWY_INLINE V root(V value) { return hn::Sqrt(value); }
HWY_INLINE V larger(V a, V b) { return hn::Max(a, b); }
HWY_INLINE V smaller(V a, V b) { return hn::Min(a, b); }
HWY_INLINE V exponential(V value) { return hn::Exp(df, value); }

template <int DIM>
struct Operators {
  using Cell = Cells<DIM>;
  using Input = const float*;
  using Output = float*;
#define OPERATOR(name) static HWY_INLINE void name##_at
#define BATCH const VoxelBatch<DIM>&
#define LAYERS(number) operands[number]
#define CONSTANT(number) constants[number]
#define ENTRY(name, arguments)                                                           \
  static HWY_INLINE void name(BATCH s, const std::array<float*, kMaxOperands>& operands, \
                              [[maybe_unused]] float4 constants) {                       \
    name##_at arguments;                                                                 \
  }
#include "core/portable/dense.h"
#undef OPERATOR
#undef BATCH
#undef LAYERS
#undef CONSTANT
#undef ENTRY
};

template <int kDim, auto kOperator>
void run_rows(const OperatorJob& job, std::int64_t begin, std::int64_t end) {
  const std::array<float*, kMaxOperands> operands = job.operands;
  const float4 constants = job.constants;
  VoxelBatch<kDim> s{job.shape, job.pitch};
  for (std::int64_t row = begin; row < end; ++row) {
    s.y = static_cast<int>(row % s.shape.size[1]);
    s.z = static_cast<int>(row / s.shape.size[1]);
    s.at = row * s.shape.size[0];
    s.beside[0][0] = s.y > 0 ? -s.shape.size[0] : 0;
    s.beside[0][1] = s.y + 1 < s.shape.size[1] ? s.shape.size[0] : 0;
    s.beside[1][0] = s.z > 0 ? -s.shape.plane : 0;
    s.beside[1][1] = s.z + 1 < s.shape.size[2] ? s.shape.plane : 0;
    for (s.x = 0; s.x < s.shape.size[0]; s.x += kLanes, s.at += kLanes) kOperator(s, operands, constants);
  }
}

}  // namespace dense

inline void operate(const OperatorJob& job, std::int64_t begin, std::int64_t end) {
#define VOXWARP_ROWS(name) \
  {dense::run_rows<2, dense::Operators<2>::name>, dense::run_rows<3, dense::Operators<3>::name>},
  static constexpr decltype(&operate) kRows[][2] = {VOXWARP_OPERATORS(VOXWARP_ROWS)};
#undef VOXWARP_ROWS
  kRows[static_cast<int>(job.what)][job.dimension - 2](job, begin, end);
}
