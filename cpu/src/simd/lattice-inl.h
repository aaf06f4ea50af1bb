// B-spline lattices. The four control points of a row of a support are 16 adjacent floats, so the sums over
// y and z take whole rows, and x is summed last.

constexpr int kRowParts = 16 / kLanes;

struct Row {
  V part[kRowParts];
};

HWY_INLINE Row load_row(const float* points) {
  Row row;
  for (int p = 0; p < kRowParts; ++p) row.part[p] = hn::LoadU(df, points + p * kLanes);
  return row;
}
HWY_INLINE void store_row(const Row& row, float* points) {
  for (int p = 0; p < kRowParts; ++p) hn::StoreU(row.part[p], df, points + p * kLanes);
}
HWY_INLINE Row scaled(Row row, V factor) {
  for (V& part : row.part) part = part * factor;
  return row;
}
HWY_INLINE Row add_scaled(const Row& row, V factor, Row sum) {
  for (int p = 0; p < kRowParts; ++p) sum.part[p] = hn::MulAdd(row.part[p], factor, sum.part[p]);
  return sum;
}
/// Starts a sum with its first term, or adds a later one.
HWY_INLINE void accumulate(bool first, const Row& row, V factor, Row& sum) {
  sum = first ? scaled(row, factor) : add_scaled(row, factor, sum);
}
HWY_INLINE V repeated(const float4& point) {
  return hn::LoadDup128(df, reinterpret_cast<const float*>(&point));
}

/// The x weight of each control point in one part of a row, in all four of its lanes.
template <class Weight>
HWY_INLINE V spread_part(Weight weight_of, int part) {
#if HWY_MAX_BYTES > 16
  return hn::ConcatUpperLower(df, all(weight_of(2 * part + 1)), all(weight_of(2 * part)));
#else
  return all(weight_of(part));
#endif
}

HWY_INLINE V4 sum_of_points(V points) {
#if HWY_MAX_BYTES > 16
  return hn::LowerHalf(d4, points) + hn::UpperHalf(d4, points);
#else
  return points;
#endif
}

HWY_INLINE Row spread(const Floats (&taps)[4], int i) {
  Row row;
  VW_UNROLL for (int p = 0; p < kRowParts; ++p) row.part[p] =
      spread_part([&](int tap) { return taps[tap][i]; }, p);
  return row;
}

HWY_INLINE V4 collapse(const Row& row, const Row& weights) {
  V sum = row.part[0] * weights.part[0];
  for (int p = 1; p < kRowParts; ++p) sum = hn::MulAdd(row.part[p], weights.part[p], sum);
  return sum_of_points(sum);
}

/// Where the supports of a block lie on a lattice, with weights and their derivatives up to kDepth.
template <int kDim, int kDepth>
struct Supports {
  Supports(const portable::Lattice& lattice, const Triple& input)
      : row_floats(4 * std::int64_t{lattice.size[0]}), plane_floats(row_floats * lattice.size[1]) {
    const std::array<float, 3> end = ends_of(lattice.size, -3);
    Triple fraction;
    for (int i = 0; i < kBlock; i += kLanes) {
      const M supported = within<kDim>(input, i, 0, end);
      VI point = hn::Zero(di);
      for (int axis = kDim - 1; axis >= 0; --axis) {
        const V u = hn::IfThenElseZero(supported, load(input[axis], i));
        const VI cell = hn::ConvertTo(di, u);
        store(u - hn::ConvertTo(df, cell), fraction[axis], i);
        if (axis == kDim - 1) store(cell, plane, i);
        point = point * hn::Set(di, lattice.size[axis]) + cell;
      }
      store(hn::IfThenElse(hn::RebindMask(di, supported), hn::ShiftLeft<2>(point), hn::Set(di, -1)), first,
            i);
    }
    for (int axis = 0; axis < kDim; ++axis) weights.set(lattice.window, axis, fraction[axis]);
  }

  HWY_INLINE V weight(int derivative, int axis, int tap, int i) const {
    return all(weights.of[derivative][axis][tap][i]);
  }
  HWY_INLINE Row along_x(int derivative, int i) const { return spread(weights.of[derivative][0], i); }

  std::int64_t row_floats, plane_floats;
  Ints first;  ///< The offset of the first control point, in floats; negative where there is no support.
  Ints plane;  ///< Its position on the last axis.
  TapWeights<kDepth> weights;
};

template <int kDim>
void unpack(const Quads& quads, Triple& out) {
  for (int i = 0; i < kBlock; i += kLanes) {
    V components[4];
    load_quads(quads, i, components);
    for (int axis = 0; axis < kDim; ++axis) store(components[axis], out[axis], i);
  }
}

template <int kDim>
void displace(const portable::Lattice& lattice, const float* points, const Triple& input, Triple& out) {
  const Supports<kDim, 0> supports(lattice, input);
  Quads sums;
  for (int i = 0; i < kBlock; ++i) {
    if (supports.first[i] < 0) {
      sums.at[i] = portable::zero4();
      continue;
    }
    Row sum{};
    VW_UNROLL for (int k = 0; k < (kDim == 3 ? 4 : 1); ++k) {
      const float* rows = points + supports.first[i] + k * supports.plane_floats;
      Row plane{};
      VW_UNROLL for (int j = 0; j < 4; ++j) {
        accumulate(j == 0, load_row(rows + j * supports.row_floats), supports.weight(0, 1, j, i), plane);
      }
      if constexpr (kDim == 3) {
        accumulate(k == 0, plane, supports.weight(0, 2, k, i), sum);
      } else {
        sum = plane;
      }
    }
    store4(collapse(sum, supports.along_x(0, i)), sums.at[i]);
  }
  unpack<kDim>(sums, out);
}

/// portable::walk to depth 2 for one supported sample. Without kSlopes, the first derivatives are left out.
template <int kDim, bool kSlopes>
HWY_INLINE void walk_with_curves(const Supports<kDim, 2>& supports, const float* points, int i,
                                 portable::Jet& jet) {
  Row by_yz[3][3] = {};  // By the order of the derivative along y, then along z.
  VW_UNROLL for (int k = 0; k < (kDim == 3 ? 4 : 1); ++k) {
    const float* rows = points + supports.first[i] + k * supports.plane_floats;
    Row by_y[3] = {};
    VW_UNROLL for (int j = 0; j < 4; ++j) {
      const Row row = load_row(rows + j * supports.row_floats);
      VW_UNROLL for (int y = 0; y < 3; ++y) accumulate(j == 0, row, supports.weight(y, 1, j, i), by_y[y]);
    }
    VW_UNROLL for (int y = 0; y < 3; ++y) {
      if constexpr (kDim == 3) {
        VW_UNROLL for (int z = 0; y + z < 3; ++z)
            accumulate(k == 0, by_y[y], supports.weight(z, 2, k, i), by_yz[y][z]);
      } else {
        by_yz[y][0] = by_y[y];
      }
    }
  }
  const Row x0 = supports.along_x(0, i);
  const Row x1 = supports.along_x(1, i);
  store4(collapse(by_yz[0][0], x0), jet.value);
  store4(collapse(by_yz[0][0], supports.along_x(2, i)), jet.curve[0]);
  store4(collapse(by_yz[2][0], x0), jet.curve[1]);
  store4(collapse(by_yz[1][0], x1), jet.curve[2]);
  if constexpr (kDim == 3) {
    store4(collapse(by_yz[0][2], x0), jet.curve[3]);
    store4(collapse(by_yz[0][1], x1), jet.curve[4]);
    store4(collapse(by_yz[1][1], x0), jet.curve[5]);
  }
  if constexpr (kSlopes) {
    store4(collapse(by_yz[0][0], x1), jet.slope[0]);
    store4(collapse(by_yz[1][0], x0), jet.slope[1]);
    if constexpr (kDim == 3) store4(collapse(by_yz[0][1], x0), jet.slope[2]);
  }
}
