// Between the passes of a metric: from the joint histogram to the cost and the weight of each cell. It is the
// serial part of an iteration, so it is kept to a few passes of whole vectors.

/// The logarithm of a probability, or 0 where that is 0.
HWY_INLINE V logarithm_or_zero(V p) { return hn::Log(df, hn::IfThenElse(p > all(0), p, all(1))); }

/// Replaces probabilities by their logarithms, and returns the entropy.
inline double take_logarithms(std::span<float> probabilities) {
  double entropy = 0;
  for (float& p : probabilities) {
    if (p <= 0) continue;
    const float logarithm = std::log(p);
    entropy -= double{p} * logarithm;
    p = logarithm;
  }
  return entropy;
}

inline float weigh_histogram(const portable::Similarity& s, std::span<double* const> copies, double samples,
                             float weight, float* table) {
  const int width = portable::histogram_row(&s), cells = portable::histogram_cells(&s);
  const double each = samples > 0 ? 1 / samples : 0;
  double* HWY_RESTRICT joint = copies.front();
  for (double* HWY_RESTRICT other : copies.subspan(1)) {
    for (int cell = 0; cell < cells; ++cell) joint[cell] += std::exchange(other[cell], 0);
  }
  for (int cell = 0; cell < cells; ++cell)
    table[cell] = static_cast<float>(std::exchange(joint[cell], 0) * each);

  // An empty cell is marked by a logarithm above 0, which no probability has.
  constexpr float kEmpty = 2;
  float fixed[kMaxHistogramBins];
  alignas(32) float moving[kMaxHistogramBins + 3 + kLanes];
  std::fill_n(moving, width + kLanes, 0.0F);
  portable::Entropies entropies{};
  for (int row = 0; row < s.fixed.bins; ++row) {
    V sum = all(0), entropy = all(0);
    for (int column = 0; column < width; column += kLanes) {
      float* at = table + row * width + column;
      const M in_row = first_lanes(width, column);
      const V given = hn::LoadU(df, at), p = hn::IfThenElseZero(in_row, given);
      const V logarithm = hn::AllFalse(df, p > all(0)) ? all(0) : logarithm_or_zero(p);
      sum += p;
      entropy = hn::NegMulAdd(p, logarithm, entropy);
      hn::Store(hn::Load(df, moving + column) + p, df, moving + column);
      hn::StoreU(hn::IfThenElse(in_row, hn::IfThenElse(p > all(0), logarithm, all(kEmpty)), given), df, at);
    }
    fixed[row] = sum_of(sum);
    entropies.joint += sum_of(entropy);
  }
  entropies.fixed = take_logarithms({fixed, static_cast<std::size_t>(s.fixed.bins)});
  entropies.moving = take_logarithms({moving, static_cast<std::size_t>(width)});

  // The slope is linear in the three logarithms.
  const auto factor = static_cast<float>(weight * s.moving.per_unit * each);
  const float by_joint = factor * portable::histogram_slope(s.kind, entropies, 1, 0, 0);
  const float by_fixed = factor * portable::histogram_slope(s.kind, entropies, 0, 1, 0);
  const float by_moving = factor * portable::histogram_slope(s.kind, entropies, 0, 0, 1);
  for (int row = 0; row < s.fixed.bins; ++row) {
    float* HWY_RESTRICT line = table + row * width;
    for (int column = 0; column < width; ++column) {
      const float slope = by_joint * line[column] + by_fixed * fixed[row] + by_moving * moving[column];
      line[column] = line[column] == kEmpty ? 0 : slope;
    }
  }
  return portable::histogram_cost(s.kind, entropies);
}
