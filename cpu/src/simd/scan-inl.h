// A lattice along a row of voxels. Within one cell the three weights are cubic in the distance along the row,
// so the displacement is exactly a polynomial of degree 9. Finding it costs as much as ten voxels do one by
// one; evaluating it costs next to nothing.

/// Whether a row crosses cells seldom enough for that to pay.
inline bool suits_scanning(const portable::Step& step) {
  if (step.kind != portable::kSplineStep) return false;
  const float4 along = step.input.from_index.column[0];
  const float across = std::abs(along[1]) + std::abs(along[2]);
  return std::abs(along[0]) + across < (across == 0 ? 0.25F : 0.1F);
}

/// The weights at t + rate s, by powers of s.
HWY_INLINE void expand_window(const portable::Window& window, float t, float rate, float4 (&powers)[4]) {
  powers[0] = portable::window_weights(&window, t);
  powers[1] = portable::window_slopes(&window, t) * rate;
  powers[2] = portable::window_curves(&window, t) * (rate * rate / 2);
  powers[3] = window.power[3] * (rate * rate * rate);
}

/// kY and kZ are the degrees of the weights along those axes: 0 where the row keeps to one position.
template <int kDim, int kY, int kZ>
HWY_INLINE void cell_polynomial(const portable::Lattice& lattice, const float* points,
                                const float4 (&weights)[3][4], float4 (&polynomial)[4 + kY + kZ]) {
  const std::int64_t row_floats = 4 * std::int64_t{lattice.size[0]};
  const std::int64_t plane_floats = row_floats * lattice.size[1];
  V sum[4 + kY + kZ];
  VW_UNROLL for (V& term : sum) term = all(0);
  for (int part = 0; part < kRowParts; ++part) {
    V by_yz[1 + kY + kZ];
    VW_UNROLL for (V& term : by_yz) term = all(0);
    for (int j = 0; j < 4; ++j) {
      const float* row = points + j * row_floats + part * kLanes;
      V by_z[1 + kZ];
      VW_UNROLL for (int k = 0; k < (kDim == 3 ? 4 : 1); ++k) {
        const V point = hn::LoadU(df, row + k * plane_floats);
        VW_UNROLL for (int p = 0; p <= kZ; ++p) {
          by_z[p] = kDim == 2 ? point
                    : k == 0  ? point * all(weights[2][p][k])
                              : hn::MulAdd(point, all(weights[2][p][k]), by_z[p]);
        }
      }
      VW_UNROLL for (int q = 0; q <= kY; ++q) {
        VW_UNROLL for (int p = 0; p <= kZ; ++p) by_yz[p + q] =
            hn::MulAdd(by_z[p], all(weights[1][q][j]), by_yz[p + q]);
      }
    }
    VW_UNROLL for (int q = 0; q < 4; ++q) {
      const V along_x = spread_part([&](int tap) { return weights[0][q][tap]; }, part);
      VW_UNROLL for (int p = 0; p <= kY + kZ; ++p) sum[p + q] = hn::MulAdd(by_yz[p], along_x, sum[p + q]);
    }
  }
  VW_UNROLL for (int p = 0; p < 4 + kY + kZ; ++p) store4(sum_of_points(sum[p]), polynomial[p]);
}

/// Fills `shift` from `begin` to `end` with one cell's polynomial. It writes up to a vector past the end.
template <int kDim, int kY, int kZ>
HWY_INLINE void scan_cell(const portable::Lattice& lattice, const float* points, float4 fraction, float4 rate,
                          std::int64_t begin, std::int64_t end, float* const (&shift)[3]) {
  // About the middle, and in units of the half-length, the powers stay within 1 and so do not magnify
  // rounding.
  const float middle = static_cast<float>(end - begin - 1) / 2;
  const float reach = middle + 1;
  float4 weights[3][4];
  for (int axis = 0; axis < kDim; ++axis)
    expand_window(lattice.window, fraction[axis] + rate[axis] * middle, rate[axis] * reach, weights[axis]);
  float4 polynomial[4 + kY + kZ];
  cell_polynomial<kDim, kY, kZ>(lattice, points, weights, polynomial);
  const V per_voxel = all(1 / reach);
  for (std::int64_t x = begin; x < end; x += kLanes) {
    const V s = (hn::Iota(df, 0) + all(static_cast<float>(x - begin) - middle)) * per_voxel;
    VW_UNROLL for (int axis = 0; axis < kDim; ++axis) {
      // Even and odd powers apart, so that each multiplication waits for half as many others.
      constexpr int kDegree = 3 + kY + kZ;
      V halves[2];
      VW_UNROLL for (int p = kDegree; p >= 0; --p) {
        halves[p % 2] = p + 2 > kDegree ? all(polynomial[p][axis])
                                        : hn::MulAdd(halves[p % 2], s * s, all(polynomial[p][axis]));
      }
      hn::StoreU(hn::MulAdd(halves[1], s, halves[0]), df, shift[axis] + x);
    }
  }
}

/// The displacement of a chain's first lattice, for the voxels of a row from 0 up to at least `width`. Each
/// of `shift` needs room for a vector more.
template <int kDim>
void scan_row(const portable::Step& step, const float* points, std::int64_t y, std::int64_t z,
              std::int64_t width, std::int64_t row_length, float* const (&shift)[3]) {
  const portable::Lattice& lattice = step.lattice;
  const float4 rate = step.input.from_index.column[0];
  const float4 start = portable::map_position(&step.input.from_index,
                                              float4{0, static_cast<float>(y), static_cast<float>(z), 0});
  const float4 per_cell = 1 / rate;
  for (std::int64_t x = 0; x < width;) {
    const float4 u = start + rate * static_cast<float>(x);
    float4 fraction = portable::zero4();
    auto run = static_cast<float>(row_length - x);
    std::int64_t first = 0;
    const bool supported = portable::has_support(&lattice, kDim, u);
    for (int axis = kDim - 1; axis >= 0; --axis) {
      const float cell = std::floor(u[axis]);
      fraction[axis] = u[axis] - cell;
      if (rate[axis] > 0) run = std::min(run, std::ceil((1 - fraction[axis]) * per_cell[axis]));
      if (rate[axis] < 0) run = std::min(run, std::floor(-fraction[axis] * per_cell[axis]) + 1);
      if (supported) first = first * lattice.size[axis] + static_cast<std::int64_t>(cell);
    }
    std::int64_t end = x + (run >= 1 ? static_cast<std::int64_t>(run) : 1);
    // Rounding in `run` is harmless between two cells, but not where the lattice ends.
    if (end > x + 1 &&
        portable::has_support(&lattice, kDim, start + rate * static_cast<float>(end - 1)) != supported)
      --end;
    if (!supported) {
      for (int axis = 0; axis < kDim; ++axis) std::fill(shift[axis] + x, shift[axis] + end, 0.0F);
    } else if (rate[1] == 0 && rate[2] == 0) {
      scan_cell<kDim, 0, 0>(lattice, points + 4 * first, fraction, rate, x, end, shift);
    } else {
      scan_cell<kDim, 3, kDim == 3 ? 3 : 0>(lattice, points + 4 * first, fraction, rate, x, end, shift);
    }
    x = end;
  }
}
