// The stages of a metric over the frames of a series that a metric of a pair lacks.

/// Maps the `index` of a block into one frame. Leaves the scaled intensities in `moving` and the validity in
/// `bent`; an invalid sample has neither an intensity nor a gradient.
template <int kDim>
void measure_frame_in(const MetricJob& job, bool displacement_only, const Triple& index, SampleBlock& block) {
  const MetricLayout& layout = *job.layout;
  const portable::MetricConstants& c = layout.constants;
  Triple storage;
  const Triple* shift = run_steps<kDim>(layout.initial, 0, index, storage);
  Triple at;
  place_block<kDim>(c.base, index, shift, at);
  place_block<kDim>(c.active.input, index, shift, block.input);
  Triple displacement;
  if (layout.spline) {
    displace<kDim>(c.active.lattice, job.points, block.input, displacement);
  } else {
    map_block<kDim, Onto::offset>(job.change, block.input, displacement);
  }
  map_block<kDim, Onto::output>(c.to_moving, displacement, at);
  test_mask<kDim>(c.moving_mask, job.moving_mask, at, block.bent);
  std::fill(block.bent.at + block.count, block.bent.at + kBlock, 0.0F);
  if (displacement_only) {
    place_block<kDim>(c.displaced, Triple(index), shift, block.index);
    return measure_misses<kDim>({.kind = portable::kSquaredDisplacement}, displacement, block);
  }

  Floats inside;
  confine<kDim>(job.moving, at, inside);
  Triple slopes;
  interpolate<kDim, true>(job.moving, layout.moving_interpolation, at, block.moving, &slopes);
  for (int i = 0; i < kBlock; i += kLanes) {
    const V valid = load(inside, i) * load(block.bent, i);
    store(valid, block.bent, i);
    store(moving_terms(c.similarity, block, i) * valid, block.moving, i);
    for (int axis = 0; axis < kDim; ++axis) store(load(slopes[axis], i) * valid, slopes[axis], i);
  }
  map_block<kDim, Onto::zero>(c.to_physical, slopes, block.gradient);
}

inline void measure_frame(const MetricJob& job, bool displacement_only, const Triple& index,
                          SampleBlock& block) {
  (job.layout->dimension == 2 ? measure_frame_in<2> : measure_frame_in<3>)(job, displacement_only, index,
                                                                           block);
}

inline void add_products(const Floats& own, std::span<const Floats> others, double* sums) {
  for (const Floats& other : others) {
    V sum = all(0);
    VW_UNROLL for (int i = 0; i < kBlock; i += kLanes) sum = hn::MulAdd(load(own, i), load(other, i), sum);
    *sums++ += sum_of(sum);
  }
}

inline void blend_columns(std::span<const Floats> columns, const float* weights, Floats& out) {
  constexpr int kVectors = kBlock / kLanes;
  V sums[kVectors];
  for (V& sum : sums) sum = all(0);
  for (const Floats& column : columns) {
    const V weight = all(*weights++);
    VW_UNROLL for (int n = 0; n < kVectors; ++n) sums[n] =
        hn::MulAdd(load(column, n * kLanes), weight, sums[n]);
  }
  for (int n = 0; n < kVectors; ++n) store(sums[n], out, n * kLanes);
}
