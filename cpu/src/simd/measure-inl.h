// The first pass of a metric: map the samples, read the moving image, and add up statistics.

/// portable::flat_bending for a block, on whole vectors. Adjoints are laid out curve by curve, each for all
/// samples in turn, and so are `curves`.
template <int kDim>
void bend_flatly(const portable::BendingForm& form, const Quads* curves, Floats& energy, float4* adjoints) {
  constexpr int kCurves = kDim == 3 ? 6 : 3;
  Quads products;
  for (int at = 0; at < 4 * kBlock; at += kLanes) {
    V curve[kCurves];
    VW_UNROLL for (int q = 0; q < kCurves; ++q) curve[q] =
        hn::Load(df, reinterpret_cast<const float*>(curves[q].at) + at);
    V total = all(0);
    VW_UNROLL for (int p = 0; p < kCurves; ++p) {
      V sum = curve[0] * all(form.at[p][0]);
      VW_UNROLL for (int q = 1; q < kCurves; ++q) sum = hn::MulAdd(curve[q], all(form.at[p][q]), sum);
      hn::StoreU(sum, df, reinterpret_cast<float*>(adjoints + p * kBlock) + at);
      total = hn::MulAdd(sum, curve[p], total);
    }
    hn::Store(total, df, reinterpret_cast<float*>(products.at) + at);
  }
  for (int i = 0; i < kBlock; i += kLanes) {
    V components[4];
    load_quads(products, i, components);
    store(components[0] + components[1] + components[2], energy, i);
  }
}

/// The displacement of each sample, its bending energy, and the adjoints of that, from one walk.
template <int kDim, bool kCurved>
void displace_and_bend(const MetricJob& job, const SampleBlock& block, Triple& out, Floats& energy,
                       float4* adjoints) {
  constexpr int kCurves = kDim == 3 ? 6 : 3;
  const portable::MetricConstants& c = job.layout->constants;
  const Supports<kDim, 2> supports(c.active.lattice, block.input);
  Quads sums;
  Quads curves[kCurves];
  for (int i = 0; i < kBlock; ++i) {
    portable::Jet jet = portable::zero_jet();
    if (supports.first[i] >= 0) walk_with_curves<kDim, kCurved>(supports, job.points, i, jet);
    sums.at[i] = jet.value;
    if constexpr (kCurved) {
      const portable::Steps initial = job.layout->initial.view(c.per_mm);
      const float4 index{block.index[0][i], block.index[1][i], block.index[2][i], 0};
      const portable::Jet shift = portable::chain_shift(&initial, kDim, 2, false, index);
      const portable::Jet input = portable::place_jet(&c.active.input, &c.per_mm, index, &shift);
      portable::Jet adjoint;
      energy[i] =
          portable::curved_bending(portable::map_jet(&c.active.carry, &shift), &jet, &input, kDim, &adjoint);
      VW_UNROLL for (int n = 0; n < kCurves; ++n) adjoints[n * kBlock + i] = adjoint.curve[n];
      VW_UNROLL for (int n = 0; n < kDim; ++n) adjoints[(kCurves + n) * kBlock + i] = adjoint.slope[n];
    } else {
      VW_UNROLL for (int n = 0; n < kCurves; ++n) curves[n].at[i] = jet.curve[n];
    }
  }
  if constexpr (!kCurved) bend_flatly<kDim>(c.bending_form, curves, energy, adjoints);
  unpack<kDim>(sums, out);
}

HWY_INLINE V counted_by_kappa(const portable::Similarity& s, V values) {
  return one_where(s.any_foreground != 0 ? values > all(0.001F)
                                         : hn::Abs(values - all(s.fixed_centre)) < all(0.001F));
}
HWY_INLINE V fixed_terms(const portable::Similarity& s, const SampleBlock& block, int i) {
  if (s.kind == portable::kKappa) return counted_by_kappa(s, load(block.fixed, i));
  const V centre = s.kind == portable::kMeanSquares ? load(block.moving, i) : all(s.fixed_centre);
  return (load(block.fixed, i) - centre) * all(s.fixed_scale);
}
HWY_INLINE V moving_terms(const portable::Similarity& s, const SampleBlock& block, int i) {
  if (s.kind == portable::kKappa) return counted_by_kappa(s, load(block.moving, i));
  return (load(block.moving, i) - all(s.moving_centre)) * all(s.moving_scale);
}

inline void add_moments(const portable::Similarity& similarity, const Floats& valid, SampleBlock& block) {
  V sums[5] = {all(0), all(0), all(0), all(0), all(0)};
  for (int i = 0; i < kBlock; i += kLanes) {
    const V f = fixed_terms(similarity, block, i) * load(valid, i);
    const V m = moving_terms(similarity, block, i) * load(valid, i);
    sums[0] += f;
    sums[1] += m;
    sums[2] = hn::MulAdd(f, f, sums[2]);
    sums[3] = hn::MulAdd(m, m, sums[3]);
    sums[4] = hn::MulAdd(f, m, sums[4]);
  }
  for (int n = 0; n < 5; ++n) block.totals[portable::kSumF + n] = sum_of(sums[n]);
}

/// portable::moving_position for a block. It also scales `valid` by the slope of the limiter.
inline void to_moving_positions(const portable::HistogramSide side, Floats& values, Floats& valid) {
  for (int i = 0; i < kBlock; i += kLanes) {
    const V m = load(values, i);
    V limited = hn::Min(hn::Max(m, all(side.lowest)), all(side.highest));
    const M beyond = limited != m;
    if (!hn::AllFalse(df, beyond)) {
      const V excess = m - limited;
      const V decay =
          side.margin > 0 ? hn::Exp(df, hn::Max(hn::Abs(excess) * all(-1 / side.margin), all(-80))) : all(0);
      const V slope = hn::IfThenElse(beyond, decay, all(1));
      limited = hn::MulAdd(hn::CopySign(all(side.margin), excess), all(1) - slope, limited);
      store(load(valid, i) * slope, valid, i);
    }
    const V position = all(side.first) + (limited - all(side.origin)) * all(side.per_unit);
    store(hn::IfThenElse(position > all(side.first), hn::Min(position, all(side.last)), all(side.first)),
          values, i);
  }
}

/// The histogram cell at which each sample's window starts, and the window's weights on the fixed side.
struct HistogramCells {
  HistogramCells(const portable::Similarity& s, const SampleBlock& block) {
    for (int i = 0; i < kBlock; i += kLanes) {
      const VI row = hn::ConvertTo(di, load(block.fixed, i));
      const VI column = hn::ConvertTo(di, load(block.moving, i));
      store(row * hn::Set(di, portable::histogram_row(&s)) + column, first, i);
      store(load(block.moving, i) - hn::ConvertTo(df, column), moving_fraction, i);
      const V t = load(block.fixed, i) - hn::ConvertTo(df, row);
      for (int tap = 0; tap < s.fixed.taps; ++tap)
        store(window_tap<0>(s.fixed.window, tap, t), fixed_weight[tap], i);
    }
  }

  Ints first;
  Floats moving_fraction;
  Floats fixed_weight[4];
};

inline void add_to_histogram(const portable::Similarity& s, const SampleBlock& block, const Floats& valid,
                             double* histogram) {
  const HistogramCells cells(s, block);
  for (int row = 0; row < s.fixed.taps; ++row, histogram += portable::histogram_row(&s)) {
    alignas(64) float weights[kBlock][4];
    for (int i = 0; i < kBlock; i += kLanes) {
      const V share = load(cells.fixed_weight[row], i) * load(valid, i);
      // Rounded to multiples of 2^-23, sums in double are exact, and so do not depend on which thread adds
      // what.
      const auto tap = [&](int n) {
        return hn::MulAdd(window_tap<0>(s.moving.window, n, load(cells.moving_fraction, i)), share, all(1)) -
               all(1);
      };
      hn::StoreInterleaved4(tap(0), tap(1), tap(2), tap(3), df, weights[i]);
    }
    for (int i = 0; i < kBlock; ++i) {
      double* HWY_RESTRICT cell = histogram + cells.first[i];
      for (int n = 0; n < 4; ++n) cell[n] += weights[i][n];
    }
  }
}

inline float sum_of_products(const Floats& a, const Floats& b) {
  V sum = all(0);
  for (int i = 0; i < kBlock; i += kLanes) sum = hn::MulAdd(load(a, i), load(b, i), sum);
  return sum_of(sum);
}

/// portable::foreground_slope for a block.
template <int kDim>
void foreground_slopes(const MetricJob& job, const Triple& at, Triple& slopes) {
  const portable::MaskShape& shape = job.layout->constants.foreground;
  for (int axis = 0; axis < kDim; ++axis) {
    Floats inside[2];
    for (int side = 0; side < 2; ++side) {
      Triple beside = at;
      for (int i = 0; i < kBlock; i += kLanes)
        store(load(at[axis], i) + all(side == 0 ? -1 : 1), beside[axis], i);
      test_mask<kDim>(shape, job.foreground, beside, inside[side]);
    }
    for (int i = 0; i < kBlock; i += kLanes) {
      const V cell = load(at[axis], i) + all(shape.cell.column[3][axis]);
      const M inner = hn::And(cell >= all(1), cell < all(static_cast<float>(shape.size[axis] - 1)));
      store(hn::IfThenElseZero(inner, load(inside[1], i) - load(inside[0], i)), slopes[axis], i);
    }
  }
}

/// portable::geometric_term for a block.
template <int kDim>
void measure_misses(const portable::Similarity& similarity, const Triple& displacement, SampleBlock& block) {
  for (int i = 0; i < kBlock; i += kLanes) {
    V miss[kDim];
    V square = all(0);
    for (int axis = 0; axis < kDim; ++axis) {
      miss[axis] =
          hn::IfThenElseZero(is_set(block.bent, i), load(block.index[axis], i) + load(displacement[axis], i));
      square = hn::MulAdd(miss[axis], miss[axis], square);
    }
    const bool distance = similarity.kind == portable::kDistance;
    const V value = distance ? hn::Sqrt(square) : square;
    const V factor = distance ? hn::IfThenElseZero(value > all(0), all(1) / value) : all(2);
    store(value, block.moving, i);
    for (int axis = 0; axis < kDim; ++axis) store(miss[axis] * factor, block.gradient[axis], i);
  }
  block.totals[portable::kValid] = block.totals[portable::kBent];
  block.totals[portable::kSumM] = sum_of_products(block.moving, block.bent);
}

template <int kDim>
void measure_block(const MetricJob& job, SampleBlock& block, float4* adjoints, double* histogram) {
  const MetricLayout& layout = *job.layout;
  const portable::MetricConstants& c = layout.constants;
  Triple displacement;
  Floats energy;
  if (layout.kernel) {
    displace_by_kernel<kDim>(c.active.lattice, reinterpret_cast<const float4*>(job.points), block.input,
                             displacement);
  } else if (!layout.spline) {
    map_block<kDim, Onto::offset>(job.change, block.input, displacement);
  } else if (c.bending == portable::kNoBending) {
    displace<kDim>(c.active.lattice, job.points, block.input, displacement);
  } else if (c.bending == portable::kFlatBending) {
    displace_and_bend<kDim, false>(job, block, displacement, energy, adjoints);
  } else {
    displace_and_bend<kDim, true>(job, block, displacement, energy, adjoints);
  }
  Triple at = block.base;
  map_block<kDim, Onto::output>(c.to_moving, displacement, at);

  test_mask<kDim>(c.moving_mask, job.moving_mask, at, block.bent);
  std::fill(block.bent.at + block.count, block.bent.at + kBlock, 0.0F);
  block.totals[portable::kDrawn] = static_cast<float>(block.count);
  block.totals[portable::kBent] = sum_of_products(block.bent, block.bent);
  if (c.bending != portable::kNoBending)
    block.totals[portable::kEnergy] = sum_of_products(energy, block.bent);
  if (c.similarity.kind == portable::kNoSimilarity) return;
  if (portable::is_geometric(c.similarity.kind))
    return measure_misses<kDim>(c.similarity, displacement, block);

  Floats valid;
  confine<kDim>(job.moving, at, valid);
  for (int i = 0; i < kBlock; i += kLanes) store(load(valid, i) * load(block.bent, i), valid, i);
  block.totals[portable::kValid] = sum_of_products(valid, valid);
  Triple slopes;
  if (c.similarity.kind == portable::kKappa) {
    foreground_slopes<kDim>(job, at, slopes);
    interpolate<kDim, false>(job.moving, layout.moving_interpolation, at, block.moving, nullptr);
  } else {
    interpolate<kDim, true>(job.moving, layout.moving_interpolation, at, block.moving, &slopes);
  }

  Floats factor = valid;
  if (portable::has_histogram(c.similarity.kind)) {
    to_moving_positions(c.similarity.moving, block.moving, factor);
    if (histogram != nullptr) add_to_histogram(c.similarity, block, valid, histogram);
  } else {
    add_moments(c.similarity, valid, block);
  }
  for (int axis = 0; axis < kDim; ++axis) {
    for (int i = 0; i < kBlock; i += kLanes) store(load(slopes[axis], i) * load(factor, i), slopes[axis], i);
  }
  map_block<kDim, Onto::zero>(c.to_physical, slopes, block.gradient);
}

inline void measure(const MetricJob& job, SampleBlock& block, float4* adjoints, double* histogram) {
  block.totals = {};
  if (block.count > 0)
    (job.layout->dimension == 2 ? measure_block<2> : measure_block<3>)(job, block, adjoints, histogram);
}
