// portable::chain_shift for a block, without derivatives.

/// Adds G(input - landmark) w to `sum`, for one vector of samples. `form` is as in portable::read_kernel.
template <int kDim>
HWY_INLINE void add_kernel(float4 form, float4 landmark, const Triple& input, int i, const V (&w)[3],
                           V (&sum)[3]) {
  V d[kDim];
  V square = all(0);
  for (int axis = 0; axis < kDim; ++axis) {
    d[axis] = load(input[axis], i) - all(landmark[axis]);
    square = hn::MulAdd(d[axis], d[axis], square);
  }
  square = hn::Max(square, all(1e-30F));
  const V radial = kDim == 2 ? all(0.5F) * square * hn::Log(df, square)
                             : hn::Sqrt(square) * (form[2] > 2 ? square : all(1));
  for (int axis = 0; axis < kDim; ++axis) sum[axis] = hn::MulAdd(radial * all(form[0]), w[axis], sum[axis]);
  if (form[1] == 0) return;
  V toward = all(0);
  for (int axis = 0; axis < kDim; ++axis) toward = hn::MulAdd(d[axis], w[axis], toward);
  toward = toward * all(form[1]) * (radial / square);
  for (int axis = 0; axis < kDim; ++axis) sum[axis] = hn::NegMulAdd(d[axis], toward, sum[axis]);
}

template <int kDim>
void displace_by_kernel(const portable::Lattice& shape, const float4* points, const Triple& input,
                        Triple& out) {
  const float4* affine = points + 2 * std::int64_t{shape.size[0]};
  map_block<kDim, Onto::offset>({{affine[0], affine[1], affine[2], affine[3]}}, input, out);
  for (int i = 0; i < kBlock; i += kLanes) {
    V sum[3] = {all(0), all(0), all(0)};
    for (const float4* point = points; point != affine; point += 2) {
      add_kernel<kDim>(shape.window.power[0], point[0], input, i,
                       {all(point[1][0]), all(point[1][1]), all(point[1][2])}, sum);
    }
    for (int axis = 0; axis < kDim; ++axis) store(load(out[axis], i) + sum[axis], out[axis], i);
  }
}

template <int kDim>
void displace_by(const portable::Step& step, const float4* points, const Triple& input, Triple& out) {
  if (step.kind == portable::kSplineStep) {
    displace<kDim>(step.lattice, reinterpret_cast<const float*>(points), input, out);
  } else if (step.kind == portable::kKernelStep) {
    displace_by_kernel<kDim>(step.lattice, points, input, out);
  } else {
    displace_by_field<kDim>(step, points, input, out);
  }
}

/// Runs the steps of a mapping from `first` on, where `shift` holds what those before have left.
/// Returns the shift, or null if there are no steps at all.
template <int kDim>
const Triple* run_steps(const Mapping& mapping, std::size_t first, const Triple& index, Triple& shift) {
  const auto& steps = mapping.steps();
  for (std::size_t s = first; s < steps.size(); ++s) {
    const portable::Step& step = steps[s];
    Triple input;
    place_block<kDim>(step.input, index, s > 0 ? &shift : nullptr, input);
    if (s == 0) {
      displace_by<kDim>(step, mapping.points(s).data(), input, shift);
    } else {
      const Triple before = shift;
      displace_by<kDim>(step, mapping.points(s).data(), input, shift);
      map_block<kDim, Onto::output>(step.carry, before, shift);
    }
  }
  return steps.empty() ? nullptr : &shift;
}
