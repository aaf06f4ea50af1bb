// Displacement fields: portable::read_field for a block. Cells are found a vector of samples at a time, and
// each sample then blends whole vectors of the field.

/// The derivatives of three components, by axis and then by component.
using TripleSlopes = std::array<Triple, 3>;

template <int kDim>
struct FieldCells {
  FieldCells(const portable::Lattice& field, const Triple& input) {
    const std::array<float, 3> end = ends_of(field.size, 0);
    for (int i = 0; i < kBlock; i += kLanes) {
      const M on = within<kDim>(input, i, 0, end);
      store(one_where(on), inside, i);
      for (int axis = 0; axis < kDim; ++axis) {
        const V u = hn::IfThenElseZero(on, load(input[axis], i));
        const V at = hn::Max(u - all(0.5F), all(0));
        const VI first = hn::ConvertTo(di, at);
        store(first, cell[axis], i);
        store(at - hn::ConvertTo(df, first), fraction[axis], i);
        const M goes_on = hn::And(u >= all(0.5F), hn::ConvertTo(df, first) < all(end[axis] - 1));
        store(hn::BitCast(di, hn::VecFromMask(df, goes_on)), has_next[axis], i);
      }
    }
  }

  Floats inside;
  Ints cell[3];
  Ints has_next[3];  ///< All ones, or 0 in the outer half voxel.
  Triple fraction;
};

/// Linear interpolation, and with kSlopes its derivatives by the field's index.
template <int kDim, bool kSlopes>
void read_field_linearly(const portable::Lattice& field, const float4* vectors, const Triple& input,
                         Triple& out, TripleSlopes* slopes) {
  const FieldCells<kDim> cells(field, input);
  const std::int64_t row = field.size[0], plane = row * field.size[1];
  Quads values;
  Quads by_axis[kSlopes ? 3 : 1];
  for (int i = 0; i < kBlock; ++i) {
    const float4* corner =
        vectors + cells.cell[0][i] + cells.cell[1][i] * row + (kDim == 3 ? cells.cell[2][i] * plane : 0);
    const std::int64_t next_x = 1 & cells.has_next[0][i], next_y = row & cells.has_next[1][i];
    const auto blend = [&](V4 from, V4 change, int axis) {
      return hn::MulAdd(change, hn::Set(d4, cells.fraction[axis][i]), from);
    };
    V4 value[2], along_x[2], along_y[2];
    VW_UNROLL for (int k = 0; k < kDim - 1; ++k) {
      const float4* at = k == 0 ? corner : corner + (plane & cells.has_next[2][i]);
      const V4 near = load4(at[0]), far = load4(at[next_y]);
      const V4 near_x = load4(at[next_x]) - near, far_x = load4(at[next_y + next_x]) - far;
      const V4 near_row = blend(near, near_x, 0);
      along_y[k] = blend(far, far_x, 0) - near_row;
      value[k] = blend(near_row, along_y[k], 1);
      along_x[k] = blend(near_x, far_x - near_x, 1);
    }
    const auto along_z = [&](const V4(&pair)[2]) {
      if constexpr (kDim == 3) return blend(pair[0], pair[1] - pair[0], 2);
      return pair[0];
    };
    store4(along_z(value), values.at[i]);
    if constexpr (kSlopes) {
      store4(along_z(along_x), by_axis[0].at[i]);
      store4(along_z(along_y), by_axis[1].at[i]);
      if constexpr (kDim == 3) store4(value[1] - value[0], by_axis[2].at[i]);
    }
  }
  const auto unpack_inside = [&](const Quads& quads, Triple& to) {
    for (int i = 0; i < kBlock; i += kLanes) {
      V components[4];
      load_quads(quads, i, components);
      for (int axis = 0; axis < kDim; ++axis)
        store(hn::IfThenElseZero(is_set(cells.inside, i), components[axis]), to[axis], i);
    }
  };
  unpack_inside(values, out);
  for (int axis = 0; kSlopes && axis < kDim; ++axis) unpack_inside(by_axis[axis], (*slopes)[axis]);
}

template <int kDim>
void read_nearest_vectors(const portable::Lattice field, const float4* vectors, const Triple& input,
                          Triple& out) {
  Quads read;
  for (int i = 0; i < kBlock; ++i) {
    const float4 u{input[0][i], input[1][i], kDim == 3 ? input[2][i] : 0, 0};
    read.at[i] = portable::read_field(&field, vectors, kDim, 0, true, u).value;
  }
  unpack<kDim>(read, out);
}

/// portable::hold_inside for a block. `moves` gets 1 where a position was left as it was, and else 0.
template <int kDim>
void hold_block_inside(const portable::Step& step, Triple& input, Triple& moves) {
  for (int axis = 0; axis < kDim; ++axis) {
    const int cells = step.lattice.size[axis] - (step.kind == portable::kSplineStep ? 3 : 0);
    const V end = all(static_cast<float>(cells) * 0.9999999F);
    for (int i = 0; i < kBlock; i += kLanes) {
      const V u = load(input[axis], i);
      const V held = hn::Min(hn::IfThenElseZero(u > all(0), u), end);
      store(held, input[axis], i);
      store(one_where(held == u), moves[axis], i);
    }
  }
}

template <int kDim>
void displace_by_field(const portable::Step& step, const float4* vectors, const Triple& input, Triple& out) {
  Triple held, moves;
  if (step.holds_edge != 0) hold_block_inside<kDim>(step, held = input, moves);
  const Triple& at = step.holds_edge != 0 ? held : input;
  if (step.kind == portable::kNearestFieldStep)
    return read_nearest_vectors<kDim>(step.lattice, vectors, at, out);
  read_field_linearly<kDim, false>(step.lattice, vectors, at, out, nullptr);
}
