// One row of a warped image, a displacement field or a Jacobian.

template <int kDim>
void warp_block(const ResampleJob& job, Triple& at, int count, float* out) {
  Floats inside;
  confine<kDim>(job.moving, at, inside);
  if (sum_of_products(inside, inside) == 0) {
    std::fill_n(out, count, job.default_value);
    return;
  }
  Floats values;
  interpolate<kDim, false>(job.moving, job.interpolation, at, values, nullptr);
  for (int i = 0; i < kBlock; i += kLanes) {
    store(hn::IfThenElse(is_set(inside, i), load(values, i), all(job.default_value)), values, i);
  }
  std::copy_n(values.at, count, out);
}

template <int kDim>
void map_row(const ResampleJob& job, const Index3& start, std::int64_t count, float* out) {
  for (std::int64_t done = 0; done < count; done += kBlock) {
    const int run = static_cast<int>(std::min<std::int64_t>(kBlock, count - done));
    Triple index;
    Triple shift;
    Triple mapped;
    row_indices(start[0] + done, start, index);
    place_block<kDim>(job.layout->output, index, run_steps<kDim>(job.layout->mapping, 0, index, shift),
                      mapped);
    if (job.output == ResampleOutput::image) {
      warp_block<kDim>(job, mapped, run, out + done);
      continue;
    }
    for (int i = 0; i < run; ++i) {
      for (int axis = 0; axis < kDim; ++axis) out[(done + i) * kDim + axis] = mapped[axis][i];
    }
  }
}

template <int kDim>
void differentiate_row(const ResampleJob& job, const Index3& start, std::int64_t count, float* out) {
  const ResampleLayout& layout = *job.layout;
  const auto& steps = layout.mapping.steps();
  for (float4 index = to_float4(to_vector(start)); count > 0; --count, index[0] += 1) {
    const portable::Jet shift =
        portable::chain_shift(steps.data(), static_cast<int>(steps.size()), layout.mapping.points().data(),
                              &layout.per_mm, kDim, 1, index);
    const portable::Jet point = portable::place_jet(&layout.output, &layout.per_mm, index, &shift);
    if (job.output == ResampleOutput::determinant) {
      *out++ = portable::slope_determinant(&point, kDim);
      continue;
    }
    for (int row = 0; row < kDim; ++row) {
      for (int column = 0; column < kDim; ++column) *out++ = point.slope[column][row];
    }
  }
}

inline void resample_row(const ResampleJob& job, const Index3& start, std::int64_t count, float* out) {
  if (job.output == ResampleOutput::image || job.output == ResampleOutput::displacement) {
    (job.dimension == 2 ? map_row<2> : map_row<3>)(job, start, count, out);
  } else {
    (job.dimension == 2 ? differentiate_row<2> : differentiate_row<3>)(job, start, count, out);
  }
}
