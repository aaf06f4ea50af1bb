// Masks.

/// portable::in_mask for a block: 1 or 0 for each sample.
template <int kDim>
void test_mask(const portable::MaskShape& mask, const std::uint32_t* words, const Triple& index,
               Floats& inside) {
  if (mask.words_per_row == 0) {
    std::fill_n(inside.at, kBlock, 1.0F);
    return;
  }
  Triple at;
  map_block<kDim, Onto::offset>(mask.cell, index, at);
  const std::array<float, 3> end = ends_of(mask.size, 0);
  Ints in_plane;
  Ints plane;
  Ints bit;
  for (int i = 0; i < kBlock; i += kLanes) {
    const M on_grid = within<kDim>(at, i, 0, end);
    const auto voxel = [&](int axis) {
      return hn::ConvertTo(di, hn::IfThenElseZero(on_grid, load(at[axis], i)));
    };
    store(voxel(1) * hn::Set(di, mask.words_per_row) + hn::ShiftRight<5>(voxel(0)), in_plane, i);
    if (kDim == 3) store(voxel(2), plane, i);
    store(hn::And(voxel(0), hn::Set(di, 31)), bit, i);
    store(one_where(on_grid), inside, i);
  }
  const std::int64_t plane_words = std::int64_t{mask.words_per_row} * mask.size[1];
  for (int i = 0; i < kBlock; ++i) {
    bit[i] = static_cast<int>((words[(kDim == 3 ? plane[i] * plane_words : 0) + in_plane[i]] >> bit[i]) & 1U);
  }
  for (int i = 0; i < kBlock; i += kLanes)
    store(load(inside, i) * hn::ConvertTo(df, hn::Load(di, bit.at + i)), inside, i);
}

/// The indices of kBlock voxels of a row, from `x` on.
HWY_INLINE void row_indices(std::int64_t x, const Index3& row, Triple& index) {
  for (int i = 0; i < kBlock; i += kLanes) {
    store(hn::Iota(df, 0) + all(static_cast<float>(x + i)), index[0], i);
    store(all(static_cast<float>(row[1])), index[1], i);
    store(all(static_cast<float>(row[2])), index[2], i);
  }
}
