// Vector types, and affine maps of blocks. Like every file here, kernels.cpp includes it once for each
// instruction set, inside that set's namespace.

namespace hn = hwy::HWY_NAMESPACE;
using portable::float4;

constexpr hn::CappedTag<float, 8> df;
constexpr hn::RebindToSigned<decltype(df)> di;
constexpr hn::RebindToUnsigned<decltype(df)> du;
constexpr hn::FixedTag<float, 4> d4;
using V = hn::Vec<decltype(df)>;
using VI = hn::Vec<decltype(di)>;
using VU = hn::Vec<decltype(du)>;
using V4 = hn::Vec<decltype(d4)>;
using M = hn::Mask<decltype(df)>;
constexpr int kLanes = static_cast<int>(hn::MaxLanes(df));

HWY_INLINE V all(float value) { return hn::Set(df, value); }
HWY_INLINE V load(const Floats& column, int i) { return hn::Load(df, column.at + i); }
HWY_INLINE void store(V value, Floats& column, int i) { hn::Store(value, df, column.at + i); }
HWY_INLINE void store(VI value, Ints& column, int i) { hn::Store(value, di, column.at + i); }
/// Stores no more than `count` lanes.
HWY_INLINE void store_first(V value, int count, float* to) {
  if (HWY_LIKELY(count >= kLanes)) return hn::StoreU(value, df, to);
  alignas(32) float lanes[kLanes];
  hn::Store(value, df, lanes);
  VW_UNROLL for (int i = 0; i < kLanes - 1; ++i) {
    if (i < count) to[i] = lanes[i];
  }
}
HWY_INLINE float sum_of(V value) { return hn::GetLane(hn::SumOfLanes(df, value)); }
HWY_INLINE V4 load4(const float4& value) { return hn::Load(d4, reinterpret_cast<const float*>(&value)); }
HWY_INLINE void store4(V4 value, float4& to) { hn::Store(value, d4, reinterpret_cast<float*>(&to)); }
HWY_INLINE M first_lanes(int count, int i) {
  return hn::Iota(df, static_cast<float>(i)) < all(static_cast<float>(count));
}
HWY_INLINE V one_where(M mask) { return hn::IfThenElseZero(mask, all(1)); }
HWY_INLINE M is_set(const Floats& flags, int i) { return load(flags, i) != all(0); }
HWY_INLINE V mix(V from, V to, V t) { return hn::MulAdd(to - from, t, from); }

/// Whole numbers below 2^23, each plus kWholeBias: the bits of their sum with 2^23. A conversion takes four
/// steps.
constexpr std::uint32_t kWholeBias = 0x4B000000;
HWY_INLINE VU biased_whole(V whole) { return hn::BitCast(du, whole + all(0x1p23F)); }

/// Keeps a number in a register of its own. Left to itself, the compiler derives each of a sample's sixteen
/// addresses from the one before, at an instruction apiece.
template <class T>
HWY_INLINE T in_register(T value) {
  asm("" : "+r"(value));
  return value;
}

/// out = start + matrix in, where `start` is the map's offset, `out` itself, or zero.
enum class Onto { offset, output, zero };

template <int kDim, Onto kOnto>
void map_block(const portable::Affine4& map, const Triple& in, Triple& out) {
  V matrix[kDim][kDim];
  for (int row = 0; row < kDim; ++row) {
    for (int column = 0; column < kDim; ++column) matrix[row][column] = all(map.column[column][row]);
  }
  const float4 offset = kOnto == Onto::offset ? map.column[3] : portable::zero4();
  for (int i = 0; i < kBlock; i += kLanes) {
    V from[kDim];
    for (int axis = 0; axis < kDim; ++axis) from[axis] = load(in[axis], i);
    for (int row = 0; row < kDim; ++row) {
      V sum = kOnto == Onto::output ? load(out[row], i) : all(offset[row]);
      for (int column = 0; column < kDim; ++column) sum = hn::MulAdd(matrix[row][column], from[column], sum);
      store(sum, out[row], i);
    }
  }
}

/// portable::place for a block. A null `shift` is zero.
template <int kDim>
void place_block(const portable::Placement& placement, const Triple& index, const Triple* shift,
                 Triple& out) {
  map_block<kDim, Onto::offset>(placement.from_index, index, out);
  if (shift != nullptr) map_block<kDim, Onto::output>(placement.from_shift, *shift, out);
}

/// Whether lower <= x < end on every axis; never for NaN.
template <int kDim>
HWY_INLINE M within(const Triple& at, int i, float lower, const std::array<float, 3>& end) {
  M inside = hn::And(load(at[0], i) >= all(lower), load(at[0], i) < all(end[0]));
  for (int axis = 1; axis < kDim; ++axis) {
    inside = hn::And(inside, hn::And(load(at[axis], i) >= all(lower), load(at[axis], i) < all(end[axis])));
  }
  return inside;
}

template <class Size>
std::array<float, 3> ends_of(const Size& size, float beyond) {
  return {static_cast<float>(size[0]) + beyond, static_cast<float>(size[1]) + beyond,
          static_cast<float>(size[2]) + beyond};
}

/// One tap of a window, or of its first or second derivative.
template <int kDerivative>
HWY_INLINE V window_tap(const portable::Window& window, int tap, V t) {
  const auto power = [&](int n) { return window.power[n][tap]; };
  if constexpr (kDerivative == 0) {
    return hn::MulAdd(hn::MulAdd(hn::MulAdd(all(power(3)), t, all(power(2))), t, all(power(1))), t,
                      all(power(0)));
  } else if constexpr (kDerivative == 1) {
    return hn::MulAdd(hn::MulAdd(all(3 * power(3)), t, all(2 * power(2))), t, all(power(1)));
  } else {
    return hn::MulAdd(all(6 * power(3)), t, all(2 * power(2)));
  }
}

/// The weights of four taps on each axis, and their derivatives up to kDepth.
template <int kDepth>
struct TapWeights {
  void set(const portable::Window& window, int axis, const Floats& fraction) {
    fill<0>(window, axis, fraction);
    if constexpr (kDepth >= 1) fill<1>(window, axis, fraction);
    if constexpr (kDepth >= 2) fill<2>(window, axis, fraction);
  }

  template <int kDerivative>
  void fill(const portable::Window window, int axis, const Floats& fraction) {
    for (int tap = 0; tap < 4; ++tap) {
      for (int i = 0; i < kBlock; i += kLanes) {
        store(window_tap<kDerivative>(window, tap, load(fraction, i)), of[kDerivative][axis][tap], i);
      }
    }
  }

  Floats of[kDepth + 1][3][4];
};

/// Four floats a sample, as scalar loops leave them.
struct alignas(64) Quads {
  float4 at[kBlock];
};

HWY_INLINE void load_quads(const Quads& quads, int i, V (&out)[4]) {
  hn::LoadInterleaved4(df, reinterpret_cast<const float*>(quads.at + i), out[0], out[1], out[2], out[3]);
}
