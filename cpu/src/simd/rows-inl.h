// Plain passes over rows of floats: filtering, ranges, and the descent step.

template <int kVectors>
HWY_INLINE void combine_span(const float* const* rows, std::span<const float> taps, std::int64_t x,
                             float* out) {
  const std::size_t half = taps.size() / 2;
  V sum[kVectors];
  VW_UNROLL for (int v = 0; v < kVectors; ++v) {
    sum[v] = taps.size() % 2 == 0 ? all(0) : hn::LoadU(df, rows[half] + x + v * kLanes) * all(taps[half]);
  }
  for (std::size_t k = 0; k < half; ++k) {
    const float* near = rows[k] + x;
    const float* far = rows[taps.size() - 1 - k] + x;
    VW_UNROLL for (int v = 0; v < kVectors; ++v) {
      sum[v] = hn::MulAdd(hn::LoadU(df, near + v * kLanes) + hn::LoadU(df, far + v * kLanes), all(taps[k]),
                          sum[v]);
    }
  }
  VW_UNROLL for (int v = 0; v < kVectors; ++v) hn::StoreU(sum[v], df, out + v * kLanes);
}

/// Covers a row with spans. The last one overlaps the one before, which is cheaper than a scalar tail.
template <int kVectors>
void combine_spans(const float* const* rows, std::span<const float> taps, std::int64_t x, std::int64_t width,
                   float* out) {
  constexpr int kSpan = kVectors * kLanes;
  for (; x + kSpan <= width; x += kSpan) combine_span<kVectors>(rows, taps, x, out + x);
  if (x == width) return;
  if (width >= kSpan && (kVectors == 1 || 2 * (width - x) > kSpan)) {
    combine_span<kVectors>(rows, taps, width - kSpan, out + width - kSpan);
  } else if constexpr (kVectors > 1) {
    combine_spans<kVectors / 2>(rows, taps, x, width, out);
  } else {
    float whole[kLanes];
    combine_span<1>(rows, taps, 0, whole);
    std::copy_n(whole, width, out);
  }
}

inline void combine_rows(const float* const* rows, std::span<const float> taps, float* out,
                         std::int64_t width) {
  combine_spans<8>(rows, taps, 0, width, out);
}

/// Four outputs of a symmetric filter, for one vector of columns. Two windows of four rows slide toward each
/// other from the ends, so that each row is loaded once.
template <int kTaps>
HWY_INLINE void weigh_four(const float* const* rows, const float* taps, std::int64_t x,
                           V (&sum)[kRowsAtOnce]) {
  V row[kTaps + kRowsAtOnce - 1];
  const auto fetch = [&](int r) { row[r] = hn::LoadU(df, rows[r] + x); };
  VW_UNROLL for (int j = 0; j < kRowsAtOnce - 1; ++j) {
    fetch(j);
    fetch(kTaps + j);
  }
  VW_UNROLL for (int k = 0; k < kTaps / 2; ++k) {
    fetch(k + kRowsAtOnce - 1);
    fetch(kTaps - 1 - k);
    VW_UNROLL for (int j = 0; j < kRowsAtOnce; ++j) {
      const V pair = row[j + k] + row[j + kTaps - 1 - k];
      sum[j] = k == 0 ? pair * all(taps[0]) : hn::MulAdd(pair, all(taps[k]), sum[j]);
    }
  }
  fetch(kTaps / 2 + kRowsAtOnce - 1);
  VW_UNROLL for (int j = 0; j < kRowsAtOnce; ++j) sum[j] =
      hn::MulAdd(row[j + kTaps / 2], all(taps[kTaps / 2]), sum[j]);
}

/// The same for equal taps, where the rows that all four outputs share are added only once.
template <int kTaps>
HWY_INLINE void average_four(const float* const* rows, const float* taps, std::int64_t x,
                             V (&sum)[kRowsAtOnce]) {
  const auto row = [&](int r) { return hn::LoadU(df, rows[r] + x); };
  V halves[2] = {row(3), row(4)};
  VW_UNROLL for (int r = 5; r < kTaps; ++r) halves[r % 2] += row(r);
  const V shared = halves[0] + halves[1];
  const V early = shared + (row(1) + row(2)), late = shared + (row(kTaps) + row(kTaps + 1));
  sum[0] = (early + row(0)) * all(taps[0]);
  sum[1] = (early + row(kTaps)) * all(taps[0]);
  sum[2] = (late + row(2)) * all(taps[0]);
  sum[3] = (late + row(kTaps + 2)) * all(taps[0]);
}

template <auto kFour, int kCopied>
void sweep_four(const float* const* rows, const float* taps, float* const* out, std::int64_t width) {
  float* const to[kRowsAtOnce] = {out[0], out[1], out[2], out[3]};
  // A store might change the caller's taps, for all that the compiler knows, but not these.
  float own[kCopied];
  std::copy_n(taps, kCopied, own);
  for (std::int64_t next = 0; next < width; next += kLanes) {
    const std::int64_t x = std::min(next, width - kLanes);
    V sum[kRowsAtOnce];
    kFour(rows, own, x, sum);
    VW_UNROLL for (int j = 0; j < kRowsAtOnce; ++j) hn::StoreU(sum[j], df, to[j] + x);
  }
}

template <int kTaps = 3>
void combine_four(const float* const* rows, std::span<const float> taps, float* const* out,
                  std::int64_t width) {
  if constexpr (kTaps < kMostTapsAtOnce) {
    if (taps.size() > kTaps) return combine_four<kTaps + 2>(rows, taps, out, width);
  }
  if constexpr (kTaps >= 5 && kTaps <= 15) {
    if (std::ranges::count(taps, taps[0]) == kTaps)
      return sweep_four<average_four<kTaps>, 1>(rows, taps.data(), out, width);
  }
  sweep_four<weigh_four<kTaps>, kTaps / 2 + 1>(rows, taps.data(), out, width);
}

/// The vector that starts kOffset floats from `at`. Loads at any float would cross cache lines, at several
/// times the cost, so it is put together from two that start on a multiple of four. Its neighbours share
/// those.
template <int kOffset>
HWY_INLINE V load_beside(const float* at) {
  constexpr int kWithin = (kOffset % 4 + 4) % 4, kFirst = kOffset - kWithin;
  if constexpr (kWithin == 0) {
    return hn::LoadU(df, at + kFirst);
  } else {
    return hn::CombineShiftRightBytes<4 * kWithin>(df, hn::LoadU(df, at + kFirst + 4),
                                                   hn::LoadU(df, at + kFirst));
  }
}

template <int... kStep>
HWY_INLINE V weigh_along(const float* at, const V* taps, std::integer_sequence<int, kStep...> /*steps*/) {
  V sum = hn::LoadU(df, at) * taps[0];
  ((sum = hn::MulAdd(load_beside<-1 - kStep>(at) + load_beside<1 + kStep>(at), taps[1 + kStep], sum)), ...);
  return sum;
}

template <int kReach = 0>
void filter_lines(float* lines, std::int64_t pitch, int count, std::span<const float> taps, float* out,
                  std::int64_t width, std::uintptr_t ahead) {
  if constexpr (2 * kReach + 1 < kMostTapsAtOnce) {
    if (taps.size() > 2 * kReach + 1)
      return filter_lines<kReach + 1>(lines, pitch, count, taps, out, width, ahead);
  }
  for (float* line = lines; line != lines + count * pitch; line += pitch) {
    for (int i = 0; i < kReach; i += kLanes) {
      hn::StoreU(all(line[0]), df, line - kLanes - i);
      hn::StoreU(all(line[width - 1]), df, line + width + i);
    }
  }
  V outward[kReach + 1];
  for (int k = 0; k <= kReach; ++k) outward[k] = all(taps[kReach + k]);
  for (const float* line = lines; line != lines + count * pitch;
       line += pitch, out += width, ahead += sizeof(float) * width) {
    const std::uintptr_t later = reinterpret_cast<std::uintptr_t>(out) + sizeof(float) * kRowsAtOnce * width;
    for (std::int64_t next = 0; next < width; next += kLanes) {
      const std::int64_t x = std::min(next, width - kLanes);
      __builtin_prefetch(reinterpret_cast<const void*>(ahead + sizeof(float) * x), 0, 2);
      __builtin_prefetch(reinterpret_cast<const void*>(later + sizeof(float) * x), 1, 2);
      hn::StoreU(weigh_along(line + x, outward, std::make_integer_sequence<int, kReach>()), df, out + x);
    }
  }
}

inline void deal_pairs(const float* in, std::int64_t pairs, float* even, float* odd) {
  for (std::int64_t i = 0; i < pairs; i += kLanes) {
    const V low = hn::LoadU(df, in + 2 * i);
    const V high = hn::LoadU(df, in + 2 * i + kLanes);
    hn::StoreU(hn::ConcatEven(df, high, low), df, even + i);
    hn::StoreU(hn::ConcatOdd(df, high, low), df, odd + i);
  }
}

inline void range_row(const float* voxels, const Index3& start, std::int64_t count,
                      const portable::MaskShape& mask, const std::uint32_t* words, RangeTotals& totals) {
  V lowest = all(totals.lowest);
  V highest = all(totals.highest);
  V sum = all(0);
  V taken = all(0);
  const auto take = [&](const float* from, M wanted) {
    float tail[kLanes] = {};  // The row may end the caller's memory.
    const std::int64_t left = voxels + count - from;
    if (left < kLanes) std::copy_n(from, left, tail);
    const V value = hn::LoadU(df, left < kLanes ? tail : from);
    lowest = hn::IfThenElse(wanted, hn::Min(lowest, value), lowest);
    highest = hn::IfThenElse(wanted, hn::Max(highest, value), highest);
    sum += hn::IfThenElseZero(wanted, value);
    taken += one_where(wanted);
  };
  std::int64_t x = 0;
  if (mask.words_per_row == 0) {
    for (; x + 2 * std::int64_t{kLanes} <= count; x += 2 * std::int64_t{kLanes}) {
      const V a = hn::LoadU(df, voxels + x);
      const V b = hn::LoadU(df, voxels + x + kLanes);
      lowest = hn::Min(lowest, hn::Min(a, b));
      highest = hn::Max(highest, hn::Max(a, b));
      sum += a + b;
    }
    totals.count += x;
    for (; x < count; x += kLanes) take(voxels + x, first_lanes(static_cast<int>(count - x), 0));
  }
  for (; x < count; x += kBlock) {
    Triple index;
    Floats inside;
    row_indices(start[0] + x, start, index);
    test_mask<3>(mask, words, index, inside);
    const int run = static_cast<int>(std::min<std::int64_t>(kBlock, count - x));
    for (int i = 0; i < run; i += kLanes)
      take(voxels + x + i, hn::And(is_set(inside, i), first_lanes(run, i)));
  }
  totals.lowest = hn::GetLane(hn::MinOfLanes(df, lowest));
  totals.highest = hn::GetLane(hn::MaxOfLanes(df, highest));
  totals.sum += sum_of(sum);
  totals.count += static_cast<std::int64_t>(sum_of(taken));
}

/// `count` is a multiple of 16.
inline StepSums step(const float* gradient, const float* scales, float gain, std::int64_t count,
                     float* parameters, float* last) {
  V inner[2] = {all(0), all(0)};
  V square = all(0);
  for (std::int64_t i = 0; i < count;) {
    for (V& sum : inner) {
      const V g = hn::Load(df, gradient + i);
      const V direction = scales != nullptr ? g * hn::Load(df, scales + i) : g;
      sum = hn::MulAdd(direction, hn::Load(df, last + i), sum);
      square = hn::MulAdd(direction, g, square);
      hn::Store(hn::NegMulAdd(direction, all(gain), hn::Load(df, parameters + i)), df, parameters + i);
      hn::Store(g, df, last + i);
      i += kLanes;
    }
  }
  return {sum_of(inner[0] + inner[1]), sum_of(square)};
}
