// The second pass of a metric: from each sample's weight back to the parameters.

/// d(cost)/d(moving intensity) of each sample.
inline void weigh(const MetricJob& job, const SampleBlock& block, Floats& weights) {
  const portable::Similarity& s = job.layout->constants.similarity;
  if (!portable::has_histogram(s.kind)) {
    for (int i = 0; i < kBlock; i += kLanes) {
      const V partial =
          hn::MulAdd(fixed_terms(s, block, i), all(job.fit.by_fixed), all(job.fit.constant_term));
      store(hn::MulAdd(moving_terms(s, block, i), all(job.fit.by_moving), partial), weights, i);
    }
    return;
  }
  const HistogramCells cells(s, block);
  const float* table = job.table;
  for (int row = 0; row < s.fixed.taps; ++row, table += portable::histogram_row(&s)) {
    Quads entries;
    for (int i = 0; i < kBlock; ++i) store4(hn::LoadU(d4, table + cells.first[i]), entries.at[i]);
    for (int i = 0; i < kBlock; i += kLanes) {
      V taps[4];
      load_quads(entries, i, taps);
      V sum = all(0);
      for (int n = 0; n < 4; ++n)
        sum = hn::MulAdd(taps[n], window_tap<1>(s.moving.window, n, load(cells.moving_fraction, i)), sum);
      store(hn::MulAdd(sum, load(cells.fixed_weight[row], i), row == 0 ? all(0) : load(weights, i)), weights,
            i);
    }
  }
}

inline void pull_linear(const MetricJob& job, SampleBlock& block) {
  block.pull = {};
  if (block.count == 0 || job.layout->constants.similarity.kind == portable::kNoSimilarity) return;
  const int dimension = job.layout->dimension;
  Floats weights;
  weigh(job, block, weights);
  for (int row = 0; row < dimension; ++row) {
    V sums[4] = {all(0), all(0), all(0), all(0)};
    for (int i = 0; i < kBlock; i += kLanes) {
      const V force = load(weights, i) * load(block.gradient[row], i);
      sums[0] = hn::MulAdd(force, load(block.input[0], i), sums[0]);
      sums[1] = hn::MulAdd(force, load(block.input[1], i), sums[1]);
      if (dimension == 3) sums[2] = hn::MulAdd(force, load(block.input[2], i), sums[2]);
      sums[3] += force;
      if (job.layout->kernel) store(force, block.gradient[row], i);
    }
    for (int column = 0; column < 4; ++column) block.pull.column[column][row] = sum_of(sums[column]);
  }
}

template <int kDim>
float4 pull_landmark_in(const MetricJob& job, const SampleBlock& block, int landmark) {
  const float4 position = reinterpret_cast<const float4*>(job.points)[2 * std::int64_t{landmark}];
  V sum[3] = {all(0), all(0), all(0)};
  for (int i = 0; i < kBlock; i += kLanes) {
    const V force[3] = {load(block.gradient[0], i), load(block.gradient[1], i),
                        kDim == 3 ? load(block.gradient[2], i) : all(0)};
    add_kernel<kDim>(job.layout->constants.active.lattice.window.power[0], position, block.input, i, force,
                     sum);
  }
  return float4{sum_of(sum[0]), sum_of(sum[1]), sum_of(sum[2]), 0};
}

inline float4 pull_landmark(const MetricJob& job, const SampleBlock& block, int landmark) {
  return (job.layout->dimension == 2 ? pull_landmark_in<2> : pull_landmark_in<3>)(job, block, landmark);
}

/// d(cost)/d(displacement) of each sample.
template <int kDim>
void forces_of(const MetricJob& job, const SampleBlock& block, Quads& forces) {
  if (job.layout->constants.similarity.kind == portable::kNoSimilarity) {
    forces = {};
    return;
  }
  Floats weights;
  weigh(job, block, weights);
  for (int i = 0; i < kBlock; i += kLanes) {
    const auto along = [&](int axis) {
      return axis < kDim ? load(weights, i) * load(block.gradient[axis], i) : all(0);
    };
    hn::StoreInterleaved4(along(0), along(1), along(2), all(0), df, reinterpret_cast<float*>(forces.at + i));
  }
}

/// The adjoint of walk_with_curves, or of the displacement alone.
template <int kDim, int kBending>
void scatter_block(const MetricJob& job, const SampleBlock& block, const float4* adjoints, int first_plane,
                   int end_plane, float* gradient) {
  constexpr int kDepth = kBending == portable::kNoBending ? 0 : 2;
  const Supports<kDim, kDepth> supports(job.layout->constants.active.lattice, block.input);
  Quads forces;
  forces_of<kDim>(job, block, forces);

  for (int i = 0; i < block.count; ++i) {
    const int begin = std::max(0, first_plane - supports.plane[i]);
    const int end = std::min(4, end_plane - supports.plane[i]);
    if (supports.first[i] < 0 || begin >= end) continue;

    const Row x0 = supports.along_x(0, i);
    Row by_yz[kDepth + 1][kDepth + 1] = {};
    by_yz[0][0] = scaled(x0, repeated(forces.at[i]));
    if constexpr (kDepth > 0) {
      const V factor = all(job.bending_factor * block.bent[i]);
      const auto adjoint = [&](int n) { return repeated(adjoints[n * kBlock + i]) * factor; };
      const Row x1 = supports.along_x(1, i);
      by_yz[0][0] = add_scaled(supports.along_x(2, i), adjoint(0), by_yz[0][0]);
      by_yz[2][0] = scaled(x0, adjoint(1));
      by_yz[1][0] = scaled(x1, adjoint(2));
      if constexpr (kDim == 3) {
        by_yz[0][2] = scaled(x0, adjoint(3));
        by_yz[0][1] = scaled(x1, adjoint(4));
        by_yz[1][1] = scaled(x0, adjoint(5));
      }
      if constexpr (kBending == portable::kCurvedBending) {
        const int slopes = portable::curve_count(kDim);
        by_yz[0][0] = add_scaled(x1, adjoint(slopes), by_yz[0][0]);
        by_yz[1][0] = add_scaled(x0, adjoint(slopes + 1), by_yz[1][0]);
        if constexpr (kDim == 3) by_yz[0][1] = add_scaled(x0, adjoint(slopes + 2), by_yz[0][1]);
      }
    }

    const auto add_row = [&](const Row(&by_y)[kDepth + 1], int j, float* rows) {
      float* points = rows + j * supports.row_floats;
      Row sum = load_row(points);
      VW_UNROLL for (int y = 0; y <= kDepth; ++y) sum = add_scaled(by_y[y], supports.weight(y, 1, j, i), sum);
      store_row(sum, points);
    };
    Row by_y[kDepth + 1] = {};
    for (int k = begin; k < end; ++k) {
      if constexpr (kDim == 3) {
        VW_UNROLL for (int y = 0; y <= kDepth; ++y) {
          VW_UNROLL for (int z = 0; y + z <= kDepth; ++z)
              accumulate(z == 0, by_yz[y][z], supports.weight(z, 2, k, i), by_y[y]);
        }
        VW_UNROLL for (int j = 0; j < 4; ++j)
            add_row(by_y, j, gradient + supports.first[i] + k * supports.plane_floats);
      } else {
        VW_UNROLL for (int y = 0; y <= kDepth; ++y) by_y[y] = by_yz[y][0];
        add_row(by_y, k, gradient + supports.first[i]);
      }
    }
  }
}

inline void scatter(const MetricJob& job, const SampleBlock& block, const float4* adjoints, int first_plane,
                    int end_plane, float* gradient) {
  using portable::kCurvedBending, portable::kFlatBending, portable::kNoBending;
  static constexpr decltype(&scatter) kVariants[2][3] = {
      {scatter_block<2, kNoBending>, scatter_block<2, kFlatBending>, scatter_block<2, kCurvedBending>},
      {scatter_block<3, kNoBending>, scatter_block<3, kFlatBending>, scatter_block<3, kCurvedBending>}};
  if (block.count == 0 || block.first_plane >= end_plane || block.last_plane + 4 <= first_plane) return;
  kVariants[job.layout->dimension - 2][job.layout->constants.bending](job, block, adjoints, first_plane,
                                                                      end_plane, gradient);
}
