// Deriche's Gaussian as a recursion, whose cost does not grow with its width.

/// Runs both damped waves over lines that lie side by side, in one direction.
class WaveState {
 public:
  static constexpr int kVectors = 2;

  /// Starts as if `edge` had gone on for ever.
  WaveState(const Recursion& recursion, const float* edge) : waves_(recursion.waves) {
    for (int v = 0; v < kVectors; ++v) {
      for (int w = 0; w < 2; ++w) {
        real_[w][v] = hn::Load(df, edge + v * kLanes) * all(waves_[w].settled.real());
        imaginary_[w][v] = hn::Load(df, edge + v * kLanes) * all(waves_[w].settled.imag());
      }
    }
  }

  /// Takes the next value of one vector of lines, and adds the response to `sum`.
  HWY_INLINE V feed(int v, V value, V sum) {
    VW_UNROLL for (int w = 0; w < 2; ++w) {
      const Recursion::Wave& wave = waves_[w];
      const V real = hn::MulAdd(real_[w][v], all(wave.pole.real()),
                                hn::NegMulAdd(imaginary_[w][v], all(wave.pole.imag()), value));
      imaginary_[w][v] =
          hn::MulAdd(imaginary_[w][v], all(wave.pole.real()), real_[w][v] * all(wave.pole.imag()));
      real_[w][v] = real;
      sum = hn::MulAdd(real, all(wave.cosine), hn::MulAdd(imaginary_[w][v], all(wave.sine), sum));
    }
    return sum;
  }

 private:
  const std::array<Recursion::Wave, 2> waves_;
  V real_[2][kVectors];
  V imaginary_[2][kVectors];
};

inline void recurse(const Recursion& recursion, float* strip, std::int64_t length, std::int64_t width,
                    float* scratch, const float* next, std::int64_t next_stride) {
  constexpr int kSpan = WaveState::kVectors * kLanes;
  for (std::int64_t x = 0; x < width; x += kSpan) {
    WaveState forward(recursion, strip + x);
    const V twice_counted = all(-recursion.centre);
    for (std::int64_t i = 0; i < length; ++i) {
      __builtin_prefetch(next + i * next_stride + x, 0, 2);
      VW_UNROLL for (int v = 0; v < WaveState::kVectors; ++v) {
        const V value = hn::Load(df, strip + i * kStrip + x + v * kLanes);
        hn::Store(forward.feed(v, value, value * twice_counted), df, scratch + i * kSpan + v * kLanes);
      }
    }
    WaveState backward(recursion, strip + (length - 1) * kStrip + x);
    for (std::int64_t i = length - 1; i >= 0; --i) {
      VW_UNROLL for (int v = 0; v < WaveState::kVectors; ++v) {
        float* at = strip + i * kStrip + x + v * kLanes;
        hn::Store(backward.feed(v, hn::Load(df, at), hn::Load(df, scratch + i * kSpan + v * kLanes)), df, at);
      }
    }
  }
}

inline void transpose(const float* in, std::int64_t in_stride, std::int64_t rows, std::int64_t columns,
                      float* out, std::int64_t out_stride) {
  if (rows < 4 || columns < kLanes) {
    for (std::int64_t r = 0; r < rows; ++r) {
      for (std::int64_t c = 0; c < columns; ++c) out[c * out_stride + r] = in[r * in_stride + c];
    }
    return;
  }
  // Each four lanes are a square of their own. The last squares overlap those before them.
  const auto put = [&](auto squares, float* to) {
    if constexpr (kLanes == 4) {
      hn::StoreU(squares, hn::DFromV<decltype(squares)>(), to);
    } else {
      const hn::Half<hn::DFromV<decltype(squares)>> half;
      hn::StoreU(hn::LowerHalf(half, squares), half, to);
      hn::StoreU(hn::UpperHalf(half, squares), half, to + 4 * out_stride);
    }
  };
  for (std::int64_t row = 0; row < rows; row += 4) {
    const std::int64_t r = std::min(row, rows - 4);
    for (std::int64_t column = 0; column < columns; column += kLanes) {
      const std::int64_t c = std::min(column, columns - kLanes);
      const auto line = [&](int n) { return hn::LoadU(df, in + (r + n) * in_stride + c); };
      const V low[2] = {hn::InterleaveLower(df, line(0), line(2)), hn::InterleaveLower(df, line(1), line(3))};
      const V high[2] = {hn::InterleaveUpper(df, line(0), line(2)),
                         hn::InterleaveUpper(df, line(1), line(3))};
      float* to = out + c * out_stride + r;
      put(hn::InterleaveLower(df, low[0], low[1]), to);
      put(hn::InterleaveUpper(df, low[0], low[1]), to + out_stride);
      put(hn::InterleaveLower(df, high[0], high[1]), to + 2 * out_stride);
      put(hn::InterleaveUpper(df, high[0], high[1]), to + 3 * out_stride);
    }
  }
}
