// The interpolators that weigh a box of voxels: windowed sincs, the Gaussian, and votes among labels. A
// sample is taken at a time, with its taps along x side by side in a vector.

/// Formula 7.1.26 of Abramowitz and Stegun, which is good to float's precision.
HWY_INLINE V error_function(V x) {
  const V t = all(1) / hn::MulAdd(hn::Abs(x), all(0.3275911F), all(1));
  V series = all(1.061405429F);
  for (const float term : {-1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F})
    series = hn::MulAdd(series, t, all(term));
  const V tail = hn::Exp(df, hn::Max(hn::Neg(x * x), all(-80)));
  return hn::CopySign(hn::NegMulAdd(series * t, tail, all(1)), x);
}

HWY_INLINE V windowed_sinc(SincWindow window, V x) {
  const V angle = x * all(std::numbers::pi_v<float>);
  const V third = angle * all(1.0F / 3);
  const auto taper = [&] {
    switch (window) {
      case SincWindow::lanczos: return hn::Sin(df, third) / third;
      case SincWindow::hamming: return hn::MulAdd(hn::Cos(df, third), all(0.46F), all(0.54F));
      case SincWindow::cosine: return hn::Cos(df, third * all(0.5F));
      case SincWindow::welch: return hn::NegMulAdd(x * x, all(1.0F / 9), all(1));
      case SincWindow::blackman: break;
    }
    const V cosine = hn::Cos(df, third);
    return hn::MulAdd(hn::MulAdd(cosine, all(0.16F), all(0.5F)), cosine, all(0.34F));
  };
  // On a voxel, the weights are exactly one and zeros.
  return hn::IfThenElse(x == hn::Floor(x), one_where(x == all(0)), hn::Sin(df, angle) / angle * taper());
}

/// The voxels of one axis that a sample weighs. Zeros follow their weights, to the end of a vector.
struct AxisTaps {
  void set(const ResampleJob& job, int axis, float at) {
    const float reach = job.layout->tap_reach[axis];
    const int length = job.moving.size[axis];
    first = std::clamp(static_cast<int>(std::floor(at + 0.5F - reach)), 0, length - 1);
    count = std::clamp(static_cast<int>(std::ceil(at + 0.5F + reach)) - first, 1, length - first);
    V sum = all(0);
    for (int tap = 0; tap < count; tap += kLanes) {
      const V offset = hn::Iota(df, 0) + all(static_cast<float>(first + tap)) - all(at);
      V own = all(1) - hn::Abs(offset);
      if (job.interpolation.kind == InterpolatorKind::sinc) {
        own = windowed_sinc(job.interpolation.window, offset);
      } else if (job.interpolation.is_gaussian()) {
        const V scale = all(job.layout->tap_scale[axis]);
        own = error_function((offset + all(0.5F)) * scale) - error_function((offset - all(0.5F)) * scale);
      }
      own = hn::IfThenElseZero(first_lanes(count, tap), own);
      hn::Store(own, df, weight + tap);
      sum += own;
    }
    total = sum_of(sum);
  }

  alignas(64) float weight[2 * kMaxTapReach + 2 + kLanes];
  int first = 0, count = 1;
  float total = 1;
};

class TapBox {
 public:
  explicit TapBox(const ResampleJob& job) : job_(job) { z_.weight[0] = 1; }

  void move_to(const Triple& at, int i) {
    x_.set(job_, 0, at[0][i]);
    y_.set(job_, 1, at[1][i]);
    if (job_.dimension == 3) z_.set(job_, 2, at[2][i]);
  }

  float total_weight() const { return x_.total * y_.total * z_.total; }

  /// The weighted sum of `term(voxels)`. Lanes past the box hold other voxels or zeros, and weigh nothing.
  template <class Term>
  HWY_INLINE float sum(Term term) const {
    const VolumeView& volume = job_.moving;
    const float* end = volume.voxels + volume.plane * volume.size[2];
    V whole = all(0);
    for (int x = 0; x < x_.count; x += kLanes) {
      V columns = all(0);
      for (int z = 0; z < z_.count; ++z) {
        const float* row = volume.voxels + (z_.first + z) * volume.plane +
                           std::int64_t{y_.first} * volume.size[0] + x_.first + x;
        V plane = all(0);
        for (int y = 0; y < y_.count; ++y, row += volume.size[0]) {
          const V voxels = HWY_LIKELY(end - row >= kLanes) ? hn::LoadU(df, row) : last_voxels(row, end);
          plane = hn::MulAdd(term(voxels, first_lanes(x_.count, x)), all(y_.weight[y]), plane);
        }
        columns = hn::MulAdd(plane, all(z_.weight[z]), columns);
      }
      whole = hn::MulAdd(columns, hn::Load(df, x_.weight + x), whole);
    }
    return sum_of(whole);
  }

  /// The label with the most weight, and the smallest of those on a tie. `likely` is tried first.
  float vote(float likely) const {
    const float total = total_weight();
    if (sum([&](V voxels, M /*in_box*/) { return one_where(voxels == all(likely)); }) > 0.5001F * total)
      return likely;
    float winner = likely, most = 0, left = total;
    // Each pass weighs one label, and finds the next larger one.
    for (float label = -HUGE_VALF; label < HUGE_VALF && left > most;) {
      V next = all(HUGE_VALF);
      const float weight = sum([&](V voxels, M in_box) {
        next = hn::IfThenElse(hn::And(in_box, voxels > all(label)), hn::Min(next, voxels), next);
        return one_where(voxels == all(label));
      });
      if (weight > most) winner = label;
      most = std::max(most, weight);
      left -= weight;
      label = hn::GetLane(hn::MinOfLanes(df, next));
    }
    return winner;
  }

 private:
  /// The volume may end the caller's memory.
  static HWY_NOINLINE V last_voxels(const float* from, const float* end) {
    float lanes[kLanes] = {};
    std::copy(from, end, lanes);
    return hn::LoadU(df, lanes);
  }

  const ResampleJob& job_;
  AxisTaps x_, y_, z_;
};

/// Makes the values of the first `count` positions that are `inside`.
template <int kDim>
void weigh_boxes(const ResampleJob& job, const Triple& at, const Floats& inside, int count, Floats& values) {
  nearest<kDim, false>(job.moving, false, at, values, nullptr);
  TapBox box(job);
  for (int i = 0; i < count; ++i) {
    if (inside[i] == 0) continue;
    box.move_to(at, i);
    if (job.interpolation.votes()) {
      values[i] = box.vote(values[i]);
      continue;
    }
    values[i] = box.sum([](V voxels, M /*in_box*/) { return voxels; });
    if (job.interpolation.is_gaussian()) values[i] /= box.total_weight();
  }
}
