// Chains with their first derivatives, a block at a time: for Jacobians, and for Newton's method on inverses.
// It follows portable/chain.h step by step, and leaves spline kernels to that.

/// A vector for each sample of a block, with its derivatives by three variables.
struct BlockJet {
  Triple value;
  TripleSlopes slope;
};

inline bool has_block_slopes(const Mapping& mapping) {
  return std::ranges::none_of(mapping.steps(),
                              [](const portable::Step& step) { return step.kind == portable::kKernelStep; });
}

template <int kDim>
void spline_with_slopes(const portable::Lattice& lattice, const float* points, const Triple& input,
                        BlockJet& out) {
  const Supports<kDim, 1> supports(lattice, input);
  Quads sums[4];
  for (int i = 0; i < kBlock; ++i) {
    if (supports.first[i] < 0) {
      for (Quads& sum : sums) sum.at[i] = portable::zero4();
      continue;
    }
    Row value{}, by_y{}, by_z{};
    VW_UNROLL for (int k = 0; k < (kDim == 3 ? 4 : 1); ++k) {
      const float* rows = points + supports.first[i] + k * supports.plane_floats;
      Row plane[2] = {};
      VW_UNROLL for (int j = 0; j < 4; ++j) {
        const Row row = load_row(rows + j * supports.row_floats);
        VW_UNROLL for (int n = 0; n < 2; ++n) accumulate(j == 0, row, supports.weight(n, 1, j, i), plane[n]);
      }
      if constexpr (kDim == 3) {
        accumulate(k == 0, plane[0], supports.weight(0, 2, k, i), value);
        accumulate(k == 0, plane[1], supports.weight(0, 2, k, i), by_y);
        accumulate(k == 0, plane[0], supports.weight(1, 2, k, i), by_z);
      } else {
        value = plane[0];
        by_y = plane[1];
      }
    }
    const Row along_x = supports.along_x(0, i);
    store4(collapse(value, along_x), sums[0].at[i]);
    store4(collapse(value, supports.along_x(1, i)), sums[1].at[i]);
    store4(collapse(by_y, along_x), sums[2].at[i]);
    if constexpr (kDim == 3) store4(collapse(by_z, along_x), sums[3].at[i]);
  }
  unpack<kDim>(sums[0], out.value);
  for (int axis = 0; axis < kDim; ++axis) unpack<kDim>(sums[1 + axis], out.slope[axis]);
}

/// portable::place_jet for a block. A null `shift` is zero.
template <int kDim>
void place_block_jet(const portable::Placement& placement, const portable::Affine4& per_mm,
                     const Triple& index, const BlockJet* shift, BlockJet& out) {
  place_block<kDim>(placement, index, shift != nullptr ? &shift->value : nullptr, out.value);
  for (int by = 0; by < kDim; ++by) {
    portable::Affine4 map = placement.from_shift;
    map.column[3] = portable::map_vector(&placement.from_index, per_mm.column[by]);
    if (shift != nullptr) {
      map_block<kDim, Onto::offset>(map, shift->slope[by], out.slope[by]);
    } else {
      for (int axis = 0; axis < kDim; ++axis)
        std::fill_n(out.slope[by][axis].at, kBlock, map.column[3][axis]);
    }
  }
}

/// portable::chain_shift to depth 1, for a chain that has steps. `was_held`, unless it is null, asks for the
/// extended chain, and gets 1 where that may differ from the true one.
template <int kDim>
void chain_with_slopes(const Mapping& mapping, const portable::Affine4& per_mm, const Triple& index,
                       BlockJet& shift, Floats* was_held) {
  if (was_held != nullptr) *was_held = {};
  for (std::size_t number = 0; number < mapping.steps().size(); ++number) {
    const portable::Step& step = mapping.steps()[number];
    const float4* points = mapping.points(number).data();
    BlockJet u, own;
    Triple moves;
    place_block_jet<kDim>(step.input, per_mm, index, number > 0 ? &shift : nullptr, u);
    const bool holds = was_held != nullptr || step.holds_edge != 0;
    if (holds) hold_block_inside<kDim>(step, u.value, moves);
    if (step.kind == portable::kSplineStep) {
      spline_with_slopes<kDim>(step.lattice, reinterpret_cast<const float*>(points), u.value, own);
    } else {
      read_field_linearly<kDim, true>(step.lattice, points, u.value, own.value, &own.slope);
      if (step.kind == portable::kNearestFieldStep)
        read_nearest_vectors<kDim>(step.lattice, points, u.value, own.value);
    }
    if (number > 0) {
      map_block<kDim, Onto::zero>(step.carry, shift.value, shift.value);
      for (int by = 0; by < kDim; ++by)
        map_block<kDim, Onto::zero>(step.carry, shift.slope[by], shift.slope[by]);
    }
    for (int i = 0; i < kBlock; i += kLanes) {
      const auto carried = [&](const Floats& column) { return number > 0 ? load(column, i) : all(0); };
      for (int by = 0; by < kDim; ++by) {
        store(carried(shift.value[by]) + load(own.value[by], i), shift.value[by], i);
        V rate[kDim];
        for (int j = 0; j < kDim; ++j)
          rate[j] = load(u.slope[by][j], i) * (holds ? load(moves[j], i) : all(1));
        for (int axis = 0; axis < kDim; ++axis) {
          V sum = carried(shift.slope[by][axis]);
          for (int j = 0; j < kDim; ++j) sum = hn::MulAdd(load(own.slope[j][axis], i), rate[j], sum);
          store(sum, shift.slope[by][axis], i);
        }
        if (was_held != nullptr && step.holds_edge == 0)
          store(hn::Max(load(*was_held, i), all(1) - load(moves[by], i)), *was_held, i);
      }
    }
  }
}

/// One vector of 3 x 3 matrices, given by their columns, with the rows of their adjugates.
template <int kDim>
struct LaneMatrices {
  HWY_INLINE LaneMatrices(const TripleSlopes& columns, int i) {
    V c[3][3];
    for (int n = 0; n < 3; ++n) {
      for (int axis = 0; axis < 3; ++axis)
        c[n][axis] = n < kDim && axis < kDim ? load(columns[n][axis], i) : all(n == axis ? 1 : 0);
    }
    for (int n = 0; n < 3; ++n) {
      const auto &a = c[(n + 1) % 3], &b = c[(n + 2) % 3];
      for (int axis = 0; axis < 3; ++axis)
        adjugate[n][axis] = a[(axis + 1) % 3] * b[(axis + 2) % 3] - a[(axis + 2) % 3] * b[(axis + 1) % 3];
    }
    determinant = adjugate[2][0] * c[2][0] + adjugate[2][1] * c[2][1] + adjugate[2][2] * c[2][2];
  }

  /// portable::solve_slopes.
  HWY_INLINE void solve(V (&vector)[3]) const {
    const M regular = hn::Abs(determinant) > all(1e-6F);
    const V scale = all(1) / determinant;
    const V given[3] = {vector[0], vector[1], vector[2]};
    for (int n = 0; n < kDim; ++n) {
      V sum = adjugate[n][0] * given[0];
      for (int axis = 1; axis < kDim; ++axis) sum = hn::MulAdd(adjugate[n][axis], given[axis], sum);
      vector[n] = hn::IfThenElse(regular, sum * scale, given[n]);
    }
  }

  V adjugate[3][3];
  V determinant;
};

template <int kDim>
HWY_NOINLINE portable::Jet invert_at(const ResampleLayout& layout, int depth, float4 index) {
  const portable::Steps steps = layout.mapping.view(layout.step_per_mm);
  return portable::invert_chain(&steps, &layout.inversion, kDim, depth, index);
}

template <int kDim>
void set_sample(BlockJet& block, int i, const portable::Jet& jet) {
  for (int axis = 0; axis < kDim; ++axis) {
    block.value[axis][i] = jet.value[axis];
    for (int by = 0; by < kDim; ++by) block.slope[by][axis][i] = jet.slope[by][axis];
  }
}

/// The first round of portable::invert_chain for a block, in which each sample halves its own steps.
template <int kDim>
class BlockInversion {
 public:
  BlockInversion(const ResampleLayout& layout, const Triple& index, int count)
      : layout_(layout), index_(index) {
    for (int i = 0; i < kBlock; i += kLanes) {
      V square = all(0);
      for (int axis = 0; axis < kDim; ++axis)
        square = hn::MulAdd(load(index[axis], i), load(index[axis], i), square);
      store(hn::MulAdd(square, all(1e-13F), all(1e-8F)), enough_, i);
      store(hn::IfThenElseZero(first_lanes(count, i), all(3e38F)), least_, i);
    }
  }

  /// Leaves s in `found`, with the slopes of the miss there.
  void run(BlockJet& found) {
    // Smooth maps take three or four steps. Samples that need many more are left to the plain search.
    constexpr int kMostSteps = 10;
    found = {};
    for (int n = 0; n < kMostSteps && try_steps(found); ++n) {
    }
  }

  bool is_settled(int i) const { return least_[i] <= enough_[i] && held_[i] == 0; }

 private:
  /// Returns whether any sample has further to go.
  bool try_steps(BlockJet& found) {
    Triple tried, at;
    for (int axis = 0; axis < kDim; ++axis) {
      for (int i = 0; i < kBlock; i += kLanes) {
        store(load(found.value[axis], i) - load(step_[axis], i), tried[axis], i);
        store(load(index_[axis], i) + load(tried[axis], i), at[axis], i);
      }
    }
    BlockJet shift, miss;
    Floats held;
    chain_with_slopes<kDim>(layout_.mapping, layout_.step_per_mm, at, shift, &held);
    // The index's own derivative is the identity here, so this gives s + carry e and its slopes.
    place_block_jet<kDim>({layout_.step_per_mm, layout_.inversion.carry}, layout_.step_per_mm, tried, &shift,
                          miss);
    M goes_on = hn::FirstN(df, 0);
    for (int i = 0; i < kBlock; i += kLanes) {
      V next[3] = {all(0), all(0), all(0)};
      V square = all(0);
      for (int axis = 0; axis < kDim; ++axis) {
        next[axis] = load(miss.value[axis], i);
        square = hn::MulAdd(next[axis], next[axis], square);
      }
      const M helps = hn::And(load(least_, i) > load(enough_, i), square < load(least_, i));
      const auto keep = [&](V value, Floats& column) {
        store(hn::IfThenElse(helps, value, load(column, i)), column, i);
      };
      LaneMatrices<kDim>(miss.slope, i).solve(next);
      keep(square, least_);
      keep(load(held, i), held_);
      for (int axis = 0; axis < kDim; ++axis) {
        keep(load(tried[axis], i), found.value[axis]);
        store(hn::IfThenElse(helps, next[axis], load(step_[axis], i) * all(0.5F)), step_[axis], i);
        for (int by = 0; by < kDim; ++by) keep(load(miss.slope[by][axis], i), found.slope[by][axis]);
      }
      goes_on = hn::Or(goes_on, load(least_, i) > load(enough_, i));
    }
    return !hn::AllFalse(df, goes_on);
  }

  const ResampleLayout& layout_;
  const Triple& index_;
  Triple step_{};
  Floats enough_, least_;  ///< Squared misses.
  Floats held_{};
};

/// portable::invert_chain for the first `count` samples of a block. The slopes count only if `depth` is 1.
template <int kDim>
void invert_block(const ResampleLayout& layout, const Triple& index, int count, int depth, BlockJet& found) {
  BlockInversion<kDim> inversion(layout, index, count);
  if (has_block_slopes(layout.mapping)) {
    inversion.run(found);
  } else {
    found = {};
  }
  for (int i = 0; depth > 0 && i < kBlock; i += kLanes) {
    const LaneMatrices<kDim> slopes(found.slope, i);
    for (int by = 0; by < kDim; ++by) {
      const float4 column = layout.inversion.per_mm.column[by];
      V solved[3] = {all(column[0]), all(column[1]), all(column[2])};
      slopes.solve(solved);
      for (int axis = 0; axis < kDim; ++axis)
        store(solved[axis] - all(column[axis]), found.slope[by][axis], i);
    }
  }
  for (int i = 0; i < count; ++i) {
    if (!inversion.is_settled(i))
      set_sample<kDim>(found, i,
                       invert_at<kDim>(layout, depth, float4{index[0][i], index[1][i], index[2][i], 0}));
  }
}

/// The shift of a chain that has steps, or of its inverse, with its derivatives by the physical position.
template <int kDim>
void shift_with_slopes(const ResampleLayout& layout, bool inverse, const Triple& index, int count,
                       BlockJet& shift) {
  if (inverse) return invert_block<kDim>(layout, index, count, 1, shift);
  if (has_block_slopes(layout.mapping))
    return chain_with_slopes<kDim>(layout.mapping, layout.step_per_mm, index, shift, nullptr);
  const portable::Steps steps = layout.mapping.view(layout.step_per_mm);
  shift = {};
  for (int i = 0; i < count; ++i)
    set_sample<kDim>(
        shift, i,
        portable::chain_shift(&steps, kDim, 1, false, float4{index[0][i], index[1][i], index[2][i], 0}));
}
