// Draws a batch of samples, the same ones as portable::draw_sample, and works out all that does not depend on
// the parameters.

struct Drawn {
  HWY_INLINE void keep_all(const Triple& index, int run) {
    for (int axis = 0; axis < 3; ++axis) std::copy_n(index[axis].at, kBlock, at[axis] + count);
    count += run;
  }

  HWY_INLINE void keep_inside(const Triple& index, const Floats& inside, int run) {
    V least = all(1);
    for (int i = 0; i < kBlock; i += kLanes) least = hn::Min(least, load(inside, i));
    if (hn::AllTrue(df, least != all(0))) return keep_all(index, run);
    // Highway's CompressStore copies its table of permutations at each call, which is slower than this.
    int next = count;
    for (int i = 0; i < run; ++i) {
      VW_UNROLL for (int axis = 0; axis < 3; ++axis) at[axis][next] = index[axis][i];
      next += static_cast<int>(inside[i]);
    }
    count = next;
  }

  float at[3][kBatch + kBlock];
  int count = 0;
};

template <int kDim>
void draw_on_grid(const MetricJob& job, std::uint32_t first, int count, Drawn& drawn) {
  const portable::MetricConstants& c = job.layout->constants;
  const portable::Sampling& sampling = c.sampling;
  for (int done = 0; done < count;) {
    const float4 start = portable::grid_sample(&sampling, first + done);
    const std::uint32_t left_in_row = sampling.grid_count[0] - (first + done) % sampling.grid_count[0];
    const int run = std::min({kBlock, count - done, static_cast<int>(left_in_row)});
    Triple index;
    for (int i = 0; i < kBlock; ++i) {
      index[0][i] = start[0] + static_cast<float>(i * sampling.grid_step[0]);
      index[1][i] = start[1];
      index[2][i] = start[2];
    }
    if (c.fixed_mask.words_per_row == 0) {
      drawn.keep_all(index, run);
    } else {
      Floats inside;
      test_mask<kDim>(c.fixed_mask, job.fixed_mask, index, inside);
      drawn.keep_inside(index, inside, run);
    }
    done += run;
  }
}

template <int kKind>
void box_samples(const portable::Sampling& sampling, float4 corner, std::uint32_t set, std::uint32_t attempt,
                 const std::uint32_t* HWY_RESTRICT samples, Triple& HWY_RESTRICT index) {
  const float4 window = sampling.window;
  const std::uint32_t key = sampling.key;
  for (int i = 0; i < kBlock; ++i) {  // Simple enough for the compiler to vectorise.
    const portable::Random4 r = portable::random4(samples[i], attempt, set, key);
    index[0][i] = portable::box_coordinate(kKind, corner[0], window[0], r.x);
    index[1][i] = portable::box_coordinate(kKind, corner[1], window[1], r.y);
    index[2][i] = portable::box_coordinate(kKind, corner[2], window[2], r.z);
  }
}

/// portable::cell_sample and in_region for a block.
inline void cell_samples(const Sampler& sampler, std::uint32_t set, std::uint32_t attempt,
                         const std::uint32_t* HWY_RESTRICT samples, Triple& index, Floats& inside) {
  const portable::Sampling& sampling = sampler.constants;
  const std::uint32_t key = sampling.key;
  const std::uint32_t cell_count = sampling.cell_count;
  Triple within_cell;
  std::uint32_t cell[kBlock];
  for (int i = 0; i < kBlock; ++i) {
    const portable::Random4 r = portable::random4(samples[i], attempt, set, key);
    within_cell[0][i] = portable::unit_float(r.x);
    within_cell[1][i] = portable::unit_float(r.y);
    within_cell[2][i] = portable::unit_float(r.z);
    cell[i] = portable::mul_hi(r.w, cell_count);
  }
  Quads centres;
  for (int i = 0; i < kBlock; ++i) centres.at[i] = sampler.cells[cell[i]];
  map_block<3, Onto::offset>(sampling.jitter, within_cell, index);
  for (int i = 0; i < kBlock; i += kLanes) {
    V centre[4];
    load_quads(centres, i, centre);
    V hit = all(1);
    for (int axis = 0; axis < 3; ++axis) {
      const V at = centre[axis] + load(index[axis], i);
      const V along = at - all(sampling.lower[axis]);
      hit = hn::IfThenElseZero(hn::And(along >= all(0), along <= all(sampling.extent[axis])), hit);
      store(at, index[axis], i);
    }
    store(hit, inside, i);
  }
}

/// Draws in rounds, each for the samples that have missed so far.
template <int kDim>
void draw_at_random(const MetricJob& job, std::uint32_t set, std::uint32_t first, int count, Drawn& drawn) {
  const portable::MetricConstants& c = job.layout->constants;
  const float4 corner = portable::window_corner(&c.sampling, set);
  const auto in_box = c.sampling.kind == portable::kAtVoxels ? box_samples<portable::kAtVoxels>
                                                             : box_samples<portable::kAnywhere>;
  std::uint32_t waiting[kBatch];
  for (int i = 0; i < divide_up(count, kBlock) * kBlock; ++i) waiting[i] = first + i;
  for (int attempt = 0; attempt < c.sampling.attempts && count > 0; ++attempt) {
    int missed = 0;
    for (int done = 0; done < count; done += kBlock) {
      const int run = std::min(kBlock, count - done);
      Triple index;
      Floats inside;
      if (c.sampling.cell_count > 0) {
        cell_samples(job.layout->sampler, set, attempt, waiting + done, index, inside);
      } else {
        in_box(c.sampling, corner, set, attempt, waiting + done, index);
        if (c.fixed_mask.words_per_row == 0) {
          drawn.keep_all(index, run);
          continue;
        }
        test_mask<kDim>(c.fixed_mask, job.fixed_mask, index, inside);
      }
      drawn.keep_inside(index, inside, run);
      for (int i = 0; i < run; ++i) {
        waiting[missed] = waiting[done + i];
        missed += 1 - static_cast<int>(inside[i]);
      }
    }
    count = missed;
  }
}

/// Deals the samples into blocks in the order of their lattice planes, so that a thread's blocks touch only
/// its part of the lattice. Earlier lattices are ignored: the order serves speed alone.
template <int kDim>
void sort_by_plane(const portable::Step& active, const Drawn& drawn, SampleBlock* blocks) {
  constexpr int kBuckets = 256;
  const auto& column = active.input.from_index.column;
  const float per_plane = std::min(2.0F, kBuckets / static_cast<float>(active.lattice.size[kDim - 1]));
  const float4 along =
      float4{column[0][kDim - 1], column[1][kDim - 1], column[2][kDim - 1], column[3][kDim - 1]} * per_plane;
  int bucket[kBatch];
  for (int i = 0; i < drawn.count; ++i) {
    const float at =
        along[0] * drawn.at[0][i] + along[1] * drawn.at[1][i] + along[2] * drawn.at[2][i] + along[3];
    bucket[i] = static_cast<int>(at > 0 ? std::min(at, kBuckets - 1.0F) : 0);
  }
  unsigned next[kBuckets + 1] = {};
  for (int i = 0; i < drawn.count; ++i) ++next[bucket[i] + 1];
  for (int b = 1; b < kBuckets; ++b) next[b] += next[b - 1];
  for (int i = 0; i < drawn.count; ++i) {
    const unsigned to = next[bucket[i]]++;
    for (int axis = 0; axis < 3; ++axis) blocks[to / kBlock].index[axis].at[to % kBlock] = drawn.at[axis][i];
  }
}

template <int kDim>
void prepare_block(const MetricJob& job, std::int64_t first_sample, SampleBlock& block) {
  const MetricLayout& layout = *job.layout;
  const portable::MetricConstants& c = layout.constants;
  for (Floats& axis : block.index) std::fill(axis.at + block.count, axis.at + kBlock, axis[0]);
  Triple storage;
  const Triple* shift = run_steps<kDim>(layout.initial, 0, block.index, storage);
  place_block<kDim>(c.base, block.index, shift, block.base);
  place_block<kDim>(c.active.input, block.index, shift, block.input);
  if (portable::is_geometric(c.similarity.kind)) {
    place_block<kDim>(c.displaced, Triple(block.index), shift, block.index);
    for (int i = 0; c.sampling.kind == portable::kListed && i < block.count; ++i) {
      const float4 target = layout.sampler.cells[c.sampling.count + first_sample + i];
      for (int axis = 0; axis < kDim; ++axis) block.index[axis][i] -= target[axis];
    }
    block.fixed = {};
  } else if (c.similarity.kind != portable::kNoSimilarity) {
    interpolate<kDim, false>(job.fixed, layout.fixed_interpolation, block.index, block.fixed, nullptr);
  }
  if (portable::has_histogram(c.similarity.kind)) {
    const portable::HistogramSide side = c.similarity.fixed;
    for (float& value : block.fixed.at) value = portable::fixed_position(&side, value);
  }
  if (layout.spline) {
    const V planes = all(static_cast<float>(c.active.lattice.size[kDim - 1]));
    V lowest = planes;
    V highest = all(0);
    for (int i = 0; i < kBlock; i += kLanes) {
      const V u = load(block.input[kDim - 1], i);
      const V plane = hn::Min(hn::IfThenElseZero(u > all(0), u), planes);
      lowest = hn::Min(lowest, plane);
      highest = hn::Max(highest, plane);
    }
    block.first_plane = static_cast<int>(hn::GetLane(hn::MinOfLanes(df, lowest)));
    block.last_plane = static_cast<int>(hn::GetLane(hn::MaxOfLanes(df, highest)));
  }
}

template <int kDim>
void draw_batch(const MetricJob& job, std::uint32_t set, std::uint32_t first, int count,
                SampleBlock* blocks) {
  const portable::MetricConstants& c = job.layout->constants;
  Drawn drawn;
  if (c.sampling.kind == portable::kOnGrid) {
    draw_on_grid<kDim>(job, first, count, drawn);
  } else if (c.sampling.kind == portable::kListed) {
    for (; drawn.count < count; ++drawn.count) {
      for (int axis = 0; axis < 3; ++axis)
        drawn.at[axis][drawn.count] = job.layout->sampler.cells[first + drawn.count][axis];
    }
  } else {
    draw_at_random<kDim>(job, set, first, count, drawn);
  }
  const bool sorted = job.layout->spline && portable::is_random(&c.sampling);
  if (sorted) sort_by_plane<kDim>(c.active, drawn, blocks);
  for (int b = 0; b * kBlock < count; ++b) {
    SampleBlock& block = blocks[b];
    const int start = b * kBlock;
    block.count = std::clamp(drawn.count - start, 0, kBlock);
    if (block.count == 0) continue;
    for (int axis = 0; !sorted && axis < 3; ++axis)
      std::copy_n(drawn.at[axis] + start, block.count, block.index[axis].at);
    prepare_block<kDim>(job, std::int64_t{first} + start, block);
  }
}

inline void draw(const MetricJob& job, std::uint32_t set, std::uint32_t first, int count,
                 SampleBlock* blocks) {
  (job.layout->dimension == 2 ? draw_batch<2> : draw_batch<3>)(job, set, first, count, blocks);
}
