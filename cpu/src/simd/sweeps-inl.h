// The sweeps of portable/sweeps.h, a vector of voxels at a time.

namespace sweeps {

using portable::Affine4, portable::SweepSettings, portable::SweepSource, portable::lane;
using portable::kCountsPerSample, portable::kForceFromHistogram, portable::kForceFromWindow;
using Lanes = V;
using Truth = M;

template <int kDim>
struct VoxelBatch {
  VolumeView shape;
  std::int64_t pitch;  ///< From one channel to the next.
  std::int64_t at;
  /// The way to the neighbours before and after, or 0 where those would lie outside the layers.
  std::int64_t neighbour[3][2];
  V index[3];
};

HWY_INLINE M both(M p, M q) { return hn::And(p, q); }
HWY_INLINE V pick(M p, V yes, V no) { return hn::IfThenElse(p, yes, no); }
HWY_INLINE bool holds_everywhere(M p) { return hn::AllTrue(df, p); }
HWY_INLINE bool holds_nowhere(M p) { return hn::AllFalse(df, p); }
HWY_INLINE V root(V value) { return hn::Sqrt(value); }
HWY_INLINE V larger(V a, V b) { return hn::Max(a, b); }
HWY_INLINE V smaller(V a, V b) { return hn::Min(a, b); }
HWY_INLINE V whole_part(V value) { return hn::Floor(value); }
HWY_INLINE V multiply_add(V a, V b, V c) { return hn::MulAdd(a, b, c); }

template <int kDim>
HWY_INLINE V index_of(const VoxelBatch<kDim>& s, int axis) {
  return s.index[axis];
}

template <int kDim>
HWY_INLINE V get(const VoxelBatch<kDim>& s, const float* layers, int channel) {
  return hn::Load(df, layers + channel * s.pitch + s.at);
}

template <int kDim>
HWY_INLINE void put(const VoxelBatch<kDim>& s, float* layers, int channel, V value) {
  hn::Store(value, df, layers + channel * s.pitch + s.at);
}

template <int kDim>
HWY_INLINE V near(const VoxelBatch<kDim>& s, const float* layers, int axis, int by) {
  return hn::LoadU(df, layers + s.at + s.neighbour[axis][by > 0 ? 1 : 0]);
}

template <int kDim>
HWY_INLINE void read_cells(const VolumeView& shape, const Cells<kDim>& cell, const float* first,
                           std::int64_t pitch, int channels, V* values) {
  if (cell.are_in_a_row()) {
    VW_UNROLL for (int i = 0; i < channels; ++i) values[i] = cell.read_in_a_row(shape, first + i * pitch);
  } else {
    VW_UNROLL for (int i = 0; i < channels; ++i) values[i] = cell.read(shape, first + i * pitch);
  }
}

template <int kDim>
HWY_INLINE void find_cell(const VoxelBatch<kDim>& s, const V* shift, Cells<kDim>* cell) {
  cell->locate(s.shape, {s.index[0] + shift[0], s.index[1] + shift[1], s.index[2] + shift[2]});
}

template <int kDim>
HWY_INLINE void read_field(const VoxelBatch<kDim>& s, const Cells<kDim>* cell, const float* layers,
                           V* vector) {
  read_cells(s.shape, *cell, layers, s.pitch, kDim, vector);
}

HWY_INLINE VolumeView view_of(const SweepSource* source) {
  VolumeView view;
  view.size = {source->size[0], source->size[1], source->size[2]};
  view.plane = std::int64_t{source->size[0]} * source->size[1];
  return view;
}

template <int kDim>
HWY_INLINE void find_in(const SweepSource* source, const V* at, Cells<kDim>* cell) {
  cell->locate(view_of(source), {at[0], at[1], at[2]});
}

template <int kDim>
HWY_INLINE void read_in(const SweepSource* source, const Cells<kDim>* cell, const float* array, int channels,
                        V* values) {
  const VolumeView view = view_of(source);
  read_cells(view, *cell, array, view.plane * view.size[2], channels, values);
}

HWY_INLINE V nearest_in(const SweepSource* source, const V* at, const float* array) {
  VI offset = hn::Zero(di);
  VW_UNROLL for (int axis = 2; axis >= 0; --axis) {
    const V held = hn::Min(hn::IfThenElseZero(at[axis] > all(0), at[axis] + all(0.5F)),
                           all(static_cast<float>(source->size[axis] - 1)));
    offset = offset * hn::Set(di, source->size[axis]) + hn::ConvertTo(di, held);
  }
  return hn::GatherIndex(df, array, offset);
}

/// The nearest whole numbers, of values from 0 to 2^23.
HWY_INLINE VI rounded_whole(V value) {
  return hn::BitCast(di, biased_whole(value) - hn::Set(du, kWholeBias));
}

/// Transposes each square of four lanes by four vectors.
template <class Tag, class Vector>
HWY_INLINE void transpose_squares(Tag tag, Vector* rows) {
  const Vector low[2] = {hn::InterleaveLower(tag, rows[0], rows[2]),
                         hn::InterleaveLower(tag, rows[1], rows[3])};
  const Vector high[2] = {hn::InterleaveUpper(tag, rows[0], rows[2]),
                          hn::InterleaveUpper(tag, rows[1], rows[3])};
  rows[0] = hn::InterleaveLower(tag, low[0], low[1]);
  rows[1] = hn::InterleaveUpper(tag, low[0], low[1]);
  rows[2] = hn::InterleaveLower(tag, high[0], high[1]);
  rows[3] = hn::InterleaveUpper(tag, high[0], high[1]);
}

HWY_INLINE void look_up(const float* table, V entry, V* four) {
  alignas(32) std::int32_t offsets[kLanes];
  hn::Store(hn::ShiftLeft<2>(rounded_whole(entry)), di, offsets);
  VW_UNROLL for (int i = 0; i < 4; ++i) {
    four[i] = hn::LoadDup128(df, table + offsets[i]);
    if (kLanes == 8)
      four[i] = hn::ConcatUpperLower(df, hn::LoadDup128(df, table + offsets[(i + 4) % kLanes]), four[i]);
  }
  transpose_squares(df, four);
}

/// Samples in a row that share a cell, as a background's do. Adding each to memory would wait for the last.
struct CellRun {
  HWY_INLINE void add_to(std::uint32_t* counts) {
    VW_UNROLL for (int i = 0; i < 4; ++i) {
      counts[hn::GetLane(cell) + i] += hn::GetLane(hn::SumOfLanes(du, hn::BitCast(du, weights[i])));
      weights[i] = hn::Zero(di);
    }
  }

  VI cell;
  VI weights[4];
};

struct Tally {
  V sum[portable::kMostSweepSums];
  V largest[portable::kMostSweepMaxima];
  CellRun runs[2];
  std::uint32_t* counts;
};

HWY_INLINE void add_up(Tally* t, int slot, V value) { t->sum[slot] += value; }
HWY_INLINE void note_largest(Tally* t, int slot, V value) {
  t->largest[slot] = hn::Max(t->largest[slot], value);
}

HWY_INLINE void count_in(Tally* t, int histogram, V cell, const V* weights) {
  constexpr hn::FixedTag<std::uint32_t, 4> words;
  const VI first = hn::ShiftLeft<2>(rounded_whole(cell));
  VI whole[4];
  VW_UNROLL for (int i = 0; i < 4; ++i) whole[i] = rounded_whole(weights[i]);
  CellRun& run = t->runs[histogram];
  if (hn::AllTrue(di, first == hn::Set(di, hn::GetLane(first)))) {
    if (HWY_UNLIKELY(hn::GetLane(first) != hn::GetLane(run.cell))) {
      run.add_to(t->counts);
      run.cell = first;
    }
    VW_UNROLL for (int i = 0; i < 4; ++i) run.weights[i] += whole[i];
    return;
  }
  alignas(32) std::int32_t offsets[kLanes];
  alignas(32) std::uint32_t quads[4][kLanes];
  hn::Store(first, di, offsets);
  transpose_squares(di, whole);
  VW_UNROLL for (int i = 0; i < 4; ++i) hn::Store(hn::BitCast(du, whole[i]), du, quads[i]);
  VW_UNROLL for (int i = 0; i < kLanes; ++i) {
    std::uint32_t* to = t->counts + offsets[i];
    hn::Store(hn::Load(words, to) + hn::Load(words, quads[i % 4] + (i & 4)), words, to);
  }
}

enum class Part { locating, fetching, finishing };

using Operands = decltype(SweepJob::operands);

template <int DIM>
struct Sweeps {
  using Cell = Cells<DIM>;
  using Input = const float*;
  using Output = float*;
#define HELPER(type) static HWY_INLINE type
#define SWEEP(name) static HWY_INLINE void name##_at
#define BATCH const VoxelBatch<DIM>&
#define TOTALS [[maybe_unused]] Tally*
#define SETTINGS const SweepSettings*
#define LAYERS(number) operands[number]
#define ENTRY(name, locate, fetch, arguments)                                          \
  template <Part kPart>                                                                \
  static HWY_INLINE void name(BATCH s, Tally* t, SETTINGS k, const Operands& operands, \
                              [[maybe_unused]] Landing* l) {                           \
    if constexpr (kPart == Part::locating) {                                           \
      locate;                                                                          \
    } else if constexpr (kPart == Part::fetching) {                                    \
      fetch;                                                                           \
    } else {                                                                           \
      name##_at arguments;                                                             \
    }                                                                                  \
  }
#include "core/portable/sweeps.h"
#undef HELPER
#undef SWEEP
#undef BATCH
#undef TOTALS
#undef SETTINGS
#undef LAYERS
#undef ENTRY
};

/// Runs one part of a sweep over a batch for each landing, from `x` on in the row that starts at `row`.
template <auto kPart, int kDim, class Landing>
HWY_INLINE void sweep_batches(VoxelBatch<kDim>& s, std::int64_t row, int x, std::span<Landing> landings,
                              Tally* tally, const SweepSettings* settings, const Operands& operands) {
  s.at = row + x;
  s.index[0] = hn::Iota(df, 0) + all(static_cast<float>(x));
  for (Landing& landing : landings) {
    kPart(s, tally, settings, operands, &landing);
    s.at += kLanes;
    s.index[0] += all(kLanes);
  }
}

template <int kDim, Sweep kWhat, auto... kParts>
void sweep_rows(const SweepJob& job, std::int64_t begin, std::int64_t end, std::uint32_t* counts) {
  constexpr SweepShape kShape = shape_of(kWhat);
  // As copies, these cannot be changed by a store to the layers.
  const Operands operands = job.operands;
  const SweepSettings settings = *job.settings;
  VoxelBatch<kDim> s{job.shape, job.pitch};
  const std::array<int, 3> size = s.shape.size;
  constexpr int kBatchesAtOnce = 16;
  typename Sweeps<kDim>::Landing landings[kBatchesAtOnce];
  Tally tally{};
  tally.counts = counts;
  for (std::int64_t row = begin; row < end; ++row) {
    float* totals = job.row_totals + row * kShape.totals();
    if (job.threshold && totals[kShape.sums] <= *job.threshold) continue;
    const std::int64_t y = row % size[1], z = row / size[1];
    s.index[1] = all(static_cast<float>(y));
    s.index[2] = all(static_cast<float>(z));
    s.neighbour[0][0] = row > 0 ? -1 : 0;
    s.neighbour[0][1] = row + 1 < std::int64_t{size[1]} * size[2] ? 1 : 0;
    s.neighbour[1][0] = y > 0 ? -size[0] : 0;
    s.neighbour[1][1] = y + 1 < size[1] ? size[0] : 0;
    s.neighbour[2][0] = z > 0 ? -s.shape.plane : 0;
    s.neighbour[2][1] = z + 1 < size[2] ? s.shape.plane : 0;
    VW_UNROLL for (V& sum : tally.sum) sum = all(0);
    VW_UNROLL for (V& largest : tally.largest) largest = all(-HUGE_VALF);
    for (int x = 0; x < size[0]; x += kBatchesAtOnce * kLanes) {
      const int batches = std::min(kBatchesAtOnce, (size[0] - x) / kLanes);
      (sweep_batches<kParts>(s, row * size[0], x, std::span(landings, batches), &tally, &settings, operands),
       ...);
    }
    if (job.threshold) continue;
    VW_UNROLL for (int i = 0; i < kShape.sums; ++i) totals[i] = sum_of(tally.sum[i]);
    VW_UNROLL for (int i = 0; i < kShape.maxima; ++i) totals[kShape.sums + i] =
        hn::GetLane(hn::MaxOfLanes(df, tally.largest[i]));
  }
  VW_UNROLL for (int i = 0; i < kShape.histograms; ++i) tally.runs[i].add_to(counts);
}

inline void sweep(const SweepJob& job, std::int64_t begin, std::int64_t end, std::uint32_t* counts) {
#define VOXWARP_PARTS(dimension, name)                                        \
  sweep_rows<dimension, Sweep::name, Sweeps<dimension>::name<Part::locating>, \
             Sweeps<dimension>::name<Part::fetching>, Sweeps<dimension>::name<Part::finishing>>
#define VOXWARP_ROWS(name, ...) {VOXWARP_PARTS(2, name), VOXWARP_PARTS(3, name)},
  static constexpr decltype(&sweep) kRows[][2] = {VOXWARP_SWEEPS(VOXWARP_ROWS)};
#undef VOXWARP_ROWS
#undef VOXWARP_PARTS
  kRows[static_cast<int>(job.what)][job.dimension - 2](job, begin, end, counts);
}

inline void weigh_rows(const float* in, std::int64_t stride, const float* weights, int taps,
                       std::int64_t width, float* out) {
  for (std::int64_t x = 0; x < width; x += kLanes) {
    V sum = all(0);
    for (int k = 0; k < taps; ++k) sum = hn::MulAdd(hn::LoadU(df, in + k * stride + x), all(weights[k]), sum);
    hn::StoreU(sum, df, out + x);
  }
}

}  // namespace sweeps
