// Values and index gradients of a volume. Addresses are computed in a pass of their own, so that the loop
// that fetches voxels has nothing to wait for and many cache misses overlap.

/// Flags the positions that lie on the volume, and moves the others to where reading is safe and quick.
/// Returns whether there are any of the former.
template <int kDim>
bool confine(const VolumeView& volume, Triple& at, Floats& inside) {
  const std::array<float, 3> end = ends_of(volume.size, -0.5F);
  const float harbour[3] = {std::min(2.0F, end[0] - 0.5F), std::min(2.0F, end[1] - 0.5F),
                            std::min(2.0F, end[2] - 0.5F)};
  M any = hn::FirstN(df, 0);
  for (int i = 0; i < kBlock; i += kLanes) {
    const M on = within<kDim>(at, i, -0.5F, end);
    store(one_where(on), inside, i);
    any = hn::Or(any, on);
    for (int axis = 0; axis < kDim; ++axis)
      store(hn::IfThenElse(on, load(at[axis], i), all(harbour[axis])), at[axis], i);
  }
  return !hn::AllFalse(df, any);
}

/// Where each of a block's cells is in memory.
template <int kDim>
struct Addresses {
  Addresses(const VolumeView& volume, const Ints (&cell)[3]) : voxels(volume.voxels) {
    const auto width = static_cast<std::uint32_t>(volume.size[0]);
    const auto plane = static_cast<std::uint32_t>(volume.plane);
    for (int i = 0; i < kBlock; ++i) {  // Simple enough for the compiler to vectorise.
      offset[i] = static_cast<std::uint32_t>(cell[1][i]) * width + static_cast<std::uint32_t>(cell[0][i]);
      if (kDim == 3) offset[i] += std::uint64_t{static_cast<std::uint32_t>(cell[2][i])} * plane;
    }
  }
  HWY_INLINE const float* operator[](int i) const { return voxels + offset[i]; }

  const float* voxels;
  alignas(64) std::uint64_t offset[kBlock];
};

template <int kDim, bool kGradient>
void nearest(const VolumeView& volume, bool differences, const Triple& at, Floats& values, Triple* gradient) {
  Ints cell[3];
  for (int axis = 0; axis < kDim; ++axis) {
    const VI last = hn::Set(di, volume.size[axis] - 1);
    for (int i = 0; i < kBlock; i += kLanes) {
      store(hn::Min(hn::ConvertTo(di, load(at[axis], i) + all(0.5F)), last), cell[axis], i);
    }
  }
  const Addresses<kDim> addresses(volume, cell);
  for (int i = 0; i < kBlock; ++i) values[i] = *addresses[i];
  if constexpr (kGradient) {
    const std::int64_t stride[3] = {1, volume.size[0], volume.plane};
    for (int i = 0; i < kBlock; ++i) {
      const float* voxel = addresses[i];
      for (int axis = 0; axis < kDim; ++axis) {
        const float after = voxel[cell[axis][i] + 1 < volume.size[axis] ? stride[axis] : 0];
        const float before = voxel[cell[axis][i] > 0 ? -stride[axis] : 0];
        (*gradient)[axis][i] = differences ? (after - before) / 2 : 0;
      }
    }
  }
}

template <int kDim, bool kGradient>
void linear(const VolumeView& volume, bool mirrored, const Triple& at, Floats& values, Triple* gradient) {
  Ints cell[3];
  Triple fraction;
  Triple sign;
  for (int axis = 0; axis < kDim; ++axis) {
    const int length = volume.size[axis];
    const V last = all(static_cast<float>(length - 1));
    const V last_cell = all(static_cast<float>(std::max(length - 2, 0)));
    const V forward = all(length > 1 ? 1 : 0);
    for (int i = 0; i < kBlock; i += kLanes) {
      const V x = load(at[axis], i);
      const V reflected = mirrored ? hn::Min(hn::Abs(x), last + last - x) : x;
      const V on_axis = hn::Min(hn::Max(reflected, all(0)), last);
      const VI first = hn::ConvertTo(di, hn::Min(on_axis, last_cell));
      store(first, cell[axis], i);
      store(on_axis - hn::ConvertTo(df, first), fraction[axis], i);
      if (kGradient)
        store(hn::IfThenElse(hn::Or(x < all(0), x >= last), hn::Neg(forward), forward), sign[axis], i);
    }
  }

  constexpr int kRows = kDim == 3 ? 4 : 2;
  const std::int64_t next_row = volume.size[1] > 1 ? volume.size[0] : 0;
  const std::int64_t next_plane = volume.size[2] > 1 ? volume.plane : 0;
  const std::int64_t offsets[4] = {0, next_row, next_plane, next_plane + next_row};
  const Addresses<kDim> addresses(volume, cell);
  alignas(64) float pairs[kRows][kBlock][2];
  for (int i = 0; i < kBlock; ++i) {
    const float* voxel = in_register(addresses[i]);
    for (int row = 0; row < kRows; ++row) std::memcpy(pairs[row][i], voxel + offsets[row], 2 * sizeof(float));
  }

  for (int i = 0; i < kBlock; i += kLanes) {
    V value[kRows];
    V along_x[kRows];
    for (int row = 0; row < kRows; ++row) {
      V left;
      V right;
      hn::LoadInterleaved2(df, pairs[row][i], left, right);
      along_x[row] = right - left;
      value[row] = hn::MulAdd(along_x[row], load(fraction[0], i), left);
    }
    const V ty = load(fraction[1], i);
    V result = mix(value[0], value[1], ty);
    V slope[3] = {mix(along_x[0], along_x[1], ty), value[1] - value[0], all(0)};
    if constexpr (kDim == 3) {
      const V tz = load(fraction[2], i);
      slope[0] = mix(slope[0], mix(along_x[2], along_x[3], ty), tz);
      slope[1] = mix(slope[1], value[3] - value[2], tz);
      slope[2] = mix(value[2], value[3], ty) - result;
      result = hn::MulAdd(slope[2], tz, result);
    }
    store(result, values, i);
    if constexpr (kGradient) {
      for (int axis = 0; axis < kDim; ++axis) store(slope[axis] * load(sign[axis], i), (*gradient)[axis], i);
    }
  }
}

/// Sums the rows of one sample over y and z, leaving its four x taps: for the value, and its y and z slopes.
template <int kDim, int kDepth, class Row>
HWY_INLINE void collapse_rows(const TapWeights<kDepth>& weights, int i, Row row_at, Quads (&out)[3]) {
  const auto weight = [&](int derivative, int axis, int tap) {
    return hn::Set(d4, weights.of[derivative][axis][tap][i]);
  };
  V4 sum[3] = {hn::Zero(d4), hn::Zero(d4), hn::Zero(d4)};
  VW_UNROLL for (int k = 0; k < (kDim == 3 ? 4 : 1); ++k) {
    V4 plane[kDepth + 1];
    VW_UNROLL for (int j = 0; j < 4; ++j) {
      const V4 row = row_at(j, k);
      for (int n = 0; n <= kDepth; ++n)
        plane[n] = j == 0 ? row * weight(n, 1, j) : hn::MulAdd(row, weight(n, 1, j), plane[n]);
    }
    for (int n = 0; n <= kDepth; ++n)
      sum[n] = kDim == 3 ? hn::MulAdd(plane[n], weight(0, 2, k), sum[n]) : plane[n];
    if constexpr (kDepth > 0 && kDim == 3) sum[2] = hn::MulAdd(plane[0], weight(1, 2, k), sum[2]);
  }
  for (int n = 0; n < (kDepth > 0 ? kDim : 1); ++n) store4(sum[n], out[n].at[i]);
}

template <int kDim, int kDepth>
HWY_NOINLINE void collapse_mirrored(const VolumeView& volume, const TapWeights<kDepth>& weights,
                                    const Ints (&cell)[3], int i, Quads (&out)[3]) {
  std::int64_t offset[3][4] = {};
  const std::int64_t stride[3] = {1, volume.size[0], volume.plane};
  for (int axis = 0; axis < kDim; ++axis) {
    for (int tap = 0; tap < 4; ++tap)
      offset[axis][tap] = portable::mirror(cell[axis][i] + tap, volume.size[axis]) * stride[axis];
  }
  const auto row_at = [&](int j, int k) {
    const float* row = volume.voxels + offset[1][j] + offset[2][k];
    return load4(float4{row[offset[0][0]], row[offset[0][1]], row[offset[0][2]], row[offset[0][3]]});
  };
  collapse_rows<kDim>(weights, i, row_at, out);
}

/// Orders 2 and 3.
template <int kDim, bool kGradient>
void four_taps(const VolumeView& volume, int order, const Triple& at, Floats& values, Triple* gradient) {
  constexpr int kDepth = kGradient ? 1 : 0;
  const portable::Window window = window_of(order);
  TapWeights<kDepth> weights;
  Ints cell[3];
  Ints interior;
  for (int axis = 0; axis < kDim; ++axis) {
    Floats fraction;
    const V end = all(static_cast<float>(volume.size[axis] - 3));
    for (int i = 0; i < kBlock; i += kLanes) {
      const V shifted = load(at[axis], i) - all(static_cast<float>(order - 1) / 2);
      const V first = hn::Floor(shifted);
      store(hn::ConvertTo(di, first), cell[axis], i);
      store(shifted - first, fraction, i);
      const VI clear_of_edges = hn::BitCast(di, hn::VecFromMask(df, hn::And(first >= all(0), first < end)));
      store(axis == 0 ? clear_of_edges : hn::And(clear_of_edges, hn::Load(di, interior.at + i)), interior, i);
    }
    weights.set(window, axis, fraction);
  }

  Quads sums[3];
  const Addresses<kDim> addresses(volume, cell);
  const std::int64_t width = volume.size[0];
  const std::int64_t rows[4] = {0, in_register(width), in_register(2 * width), in_register(3 * width)};
  const std::int64_t plane = volume.plane;
  int edges = 0;
  for (int i = 0; i < kBlock; ++i) {
    if (HWY_UNLIKELY(interior[i] == 0)) {
      ++edges;
      continue;
    }
    const float* voxel = addresses[i];
    collapse_rows<kDim>(
        weights, i, [&](int j, int k) { return hn::LoadU(d4, in_register(voxel + k * plane) + rows[j]); },
        sums);
  }
  for (int i = 0; edges > 0 && i < kBlock; ++i) {
    if (interior[i] == 0) collapse_mirrored<kDim>(volume, weights, cell, i, sums);
  }

  for (int i = 0; i < kBlock; i += kLanes) {
    V taps[4];
    const auto along_x = [&](int derivative) {
      V sum = taps[0] * load(weights.of[derivative][0][0], i);
      for (int tap = 1; tap < 4; ++tap)
        sum = hn::MulAdd(taps[tap], load(weights.of[derivative][0][tap], i), sum);
      return sum;
    };
    load_quads(sums[0], i, taps);
    store(along_x(0), values, i);
    if constexpr (kGradient) {
      store(along_x(1), (*gradient)[0], i);
      for (int axis = 1; axis < kDim; ++axis) {
        load_quads(sums[axis], i, taps);
        store(along_x(0), (*gradient)[axis], i);
      }
    }
  }
}

/// Orders 4 and 5, which are rare enough to go one sample at a time.
inline void many_taps(const VolumeView& volume, int dimension, int order, const Triple& at, Floats& values,
                      Triple* gradient) {
  for (int i = 0; i < kBlock; ++i) {
    portable::Taps taps[3];
    int voxel[3][portable::kMaxTaps];
    for (int axis = 0; axis < 3; ++axis) {
      taps[axis] = axis < dimension ? portable::spline_taps(order, at[axis][i]) : portable::spline_taps(0, 0);
      for (int tap = 0; tap <= order; ++tap)
        voxel[axis][tap] = portable::mirror(taps[axis].first + tap, volume.size[axis]);
    }
    double value = 0;
    double slope[3] = {};
    for (int k = 0; k <= (dimension == 3 ? order : 0); ++k) {
      for (int j = 0; j <= order; ++j) {
        const float* row =
            volume.voxels + voxel[2][k] * volume.plane + std::int64_t{voxel[1][j]} * volume.size[0];
        double sum = 0;
        double along_x = 0;
        for (int tap = 0; tap <= order; ++tap) {
          sum += row[voxel[0][tap]] * taps[0].weight[tap];
          along_x += row[voxel[0][tap]] * taps[0].slope[tap];
        }
        value += sum * taps[1].weight[j] * taps[2].weight[k];
        slope[0] += along_x * taps[1].weight[j] * taps[2].weight[k];
        slope[1] += sum * taps[1].slope[j] * taps[2].weight[k];
        slope[2] += sum * taps[1].weight[j] * taps[2].slope[k];
      }
    }
    values[i] = static_cast<float>(value);
    for (int axis = 0; gradient != nullptr && axis < dimension; ++axis)
      (*gradient)[axis][i] = static_cast<float>(slope[axis]);
  }
}

/// Every position must lie on the volume: see confine().
template <int kDim, bool kGradient>
void interpolate(const VolumeView& volume, Interpolation how, const Triple& at, Floats& values,
                 Triple* gradient) {
  const int order = how.spline_order();
  if (order == 0) {
    nearest<kDim, kGradient>(volume, how.kind == InterpolatorKind::nearest, at, values, gradient);
  } else if (order == 1) {
    linear<kDim, kGradient>(volume, how.kind == InterpolatorKind::spline, at, values, gradient);
  } else if (order <= 3) {
    four_taps<kDim, kGradient>(volume, order, at, values, gradient);
  } else {
    many_taps(volume, kDim, order, at, values, gradient);
  }
}
