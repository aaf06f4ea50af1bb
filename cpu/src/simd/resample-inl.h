// One row of a warped image, a displacement field or a Jacobian.

/// Asks for the voxels that the rows to come will read. A warp crosses the rows of the moving image too often
/// for the processor to foresee that. It must be inlined: g++ drops calls to a function that only prefetches.
template <int kDim>
HWY_INLINE void fetch_ahead(const ResampleJob& job, const Triple& at) {
  constexpr int kEvery = 4;
  const VolumeView& volume = job.moving;
  const int order = job.interpolation.spline_order();
  for (int i = 0; i < kBlock; i += kEvery) {
    std::int64_t offset =
        static_cast<std::int64_t>(at[1][i]) * volume.size[0] + static_cast<std::int64_t>(at[0][i]);
    if (kDim == 3) offset += static_cast<std::int64_t>(at[2][i]) * volume.plane;
    for (int k = 0; k <= (kDim == 3 ? order : 0); ++k, offset += volume.plane) {
      __builtin_prefetch(reinterpret_cast<const void*>(job.ahead + sizeof(float) * offset), 0, 2);
    }
  }
}

/// Applies the job's window, if it has one, and moves a value that would equal the default.
HWY_INLINE V through_window(const ResampleJob& job, V values) {
  if (!job.window) return values;
  const V limit = all(job.window->limit);
  const V scaled =
      hn::Min(hn::Max((values - all(job.window->centre)) * all(job.window->scale), hn::Neg(limit)), limit);
  return scaled + hn::IfThenElseZero(scaled == all(job.default_value), limit * all(2.4e-7F));
}

template <int kDim>
void warp_block(const ResampleJob& job, Triple& at, int count, float* out) {
  Floats inside;
  if (!confine<kDim>(job.moving, at, inside)) {
    std::fill_n(out, count, job.default_value);
    return;
  }
  fetch_ahead<kDim>(job, at);
  Floats values;
  if (job.interpolation.weighs_box()) {
    weigh_boxes<kDim>(job, at, inside, count, values);
  } else {
    interpolate<kDim, false>(job.moving, job.interpolation, at, values, nullptr);
  }
  float* to = count == kBlock ? out : values.at;
  for (int i = 0; i < kBlock; i += kLanes) {
    hn::StoreU(
        hn::IfThenElse(is_set(inside, i), through_window(job, load(values, i)), all(job.default_value)), df,
        to + i);
  }
  if (to != out) std::copy_n(to, count, out);
}

/// Like run_steps, backward.
template <int kDim>
const Triple* invert_steps(const ResampleLayout& layout, const Triple& index, int count, Triple& shift) {
  if (layout.mapping.steps().empty()) return nullptr;
  BlockJet found;
  invert_block<kDim>(layout, index, count, 0, found);
  shift = found.value;
  return &shift;
}

/// The x for which origin + x step lies between voxels on every axis, whatever the rounding.
template <int kDim>
std::array<float, 2> interior_of_row(const VolumeView& volume, float4 origin, float4 step) {
  std::array<float, 2> range{0, HUGE_VALF};
  for (int axis = 0; axis < kDim; ++axis) {
    const auto last = static_cast<float>(volume.size[axis] - 1);
    const float margin = 1e-5F * (1 + last + std::abs(origin[axis]));
    const float to_first = margin - origin[axis], to_last = last - margin - origin[axis];
    if (!(to_first < to_last)) return {0, -1};
    const float inverse = 1 / (std::abs(step[axis]) > 1e-12F ? step[axis] : 1e-12F);
    range = {std::max(range[0], std::min(to_first * inverse, to_last * inverse)),
             std::min(range[1], std::max(to_first * inverse, to_last * inverse))};
  }
  return range;
}

/// A row of a linear chain, with linear interpolation: so little work a voxel that passing blocks from stage
/// to stage would double it.
template <int kDim>
void warp_straight_row(const ResampleJob& job, const Index3& start, std::int64_t count, float* out) {
  const VolumeView volume = job.moving;
  const portable::Affine4& map = job.layout->output.from_index;
  const float4 origin = portable::map_position(&map, to_float4(to_vector({0, start[1], start[2]})));
  const float4 step = map.column[0];
  const std::array<float, 3> end = ends_of(volume.size, -0.5F);
  const V outside = all(job.default_value);
  const bool mirrors = job.interpolation.kind == InterpolatorKind::spline;
  const std::array<float, 2> interior = interior_of_row<kDim>(volume, origin, step);
  // The row before this one in z has read the nearer plane.
  const std::uintptr_t ahead = job.ahead + (kDim == 3 ? sizeof(float) * volume.plane : 0);
  for (std::int64_t done = 0; done < count; done += kBlock) {
    const int run = static_cast<int>(std::min<std::int64_t>(kBlock, count - done));
    Cells<kDim> cells[kBlock / kLanes];
    Floats inside;
    for (int i = 0; i < run; i += kLanes) {
      const auto first = static_cast<float>(start[0] + done + i);
      V at[3];
      V on = all(1);
      VW_UNROLL for (int axis = 0; axis < kDim; ++axis) at[axis] =
          hn::MulAdd(hn::Iota(df, 0) + all(first), all(step[axis]), all(origin[axis]));
      Cells<kDim>& cell = cells[i / kLanes];
      if (first >= interior[0] && first + kLanes - 1 <= interior[1]) {
        cell.template locate<true>(volume, at);
      } else {
        VW_UNROLL for (int axis = 0; axis < kDim; ++axis) on =
            hn::IfThenElseZero(hn::And(at[axis] >= all(-0.5F), at[axis] < all(end[axis])), on);
        VW_UNROLL for (int axis = 0; axis < kDim; ++axis) {
          if (mirrors) at[axis] = hn::Min(hn::Abs(at[axis]), all(2 * end[axis] - 1) - at[axis]);
        }
        cell.locate(volume, at);
      }
      store(on, inside, i);
      __builtin_prefetch(reinterpret_cast<const void*>(ahead + sizeof(float) * cell.first_offset()));
    }
    for (int i = 0; i < run; i += kLanes) {
      const M on = is_set(inside, i);
      const V values =
          hn::AllFalse(df, on)
              ? outside
              : hn::IfThenElse(on, through_window(job, cells[i / kLanes].read(volume, volume.voxels)),
                               outside);
      store_first(values, run - i, out + done + i);
    }
  }
}

template <int kDim>
void map_row(const ResampleJob& job, const Index3& start, std::int64_t count, float* scratch, float* out) {
  const Mapping& mapping = job.layout->mapping;
  if (mapping.steps().empty() && job.output == ResampleOutput::image &&
      job.interpolation.spline_order() == 1 && Cells<kDim>::reaches(job.moving)) {
    return warp_straight_row<kDim>(job, start, count, out);
  }
  const bool scans = !job.inverse && !mapping.steps().empty() && suits_scanning(mapping.steps().front());
  const std::int64_t pitch = scratch_floats(job) / 3;
  float* const scanned[3] = {scratch, scratch + pitch, scratch + 2 * pitch};
  if (scans) {
    scan_row<kDim>(mapping.steps().front(), reinterpret_cast<const float*>(mapping.points(0).data()),
                   start[1], start[2], start[0] + count, job.row_length, scanned);
  }
  for (std::int64_t done = 0; done < count; done += kBlock) {
    const int run = static_cast<int>(std::min<std::int64_t>(kBlock, count - done));
    Triple index;
    Triple shift;
    Triple mapped;
    row_indices(start[0] + done, start, index);
    for (int axis = 0; scans && axis < kDim; ++axis) {
      for (int i = 0; i < kBlock; i += kLanes)
        store(hn::LoadU(df, scanned[axis] + start[0] + done + i), shift[axis], i);
    }
    place_block<kDim>(job.layout->output, index,
                      job.inverse ? invert_steps<kDim>(*job.layout, index, run, shift)
                                  : run_steps<kDim>(mapping, scans ? 1 : 0, index, shift),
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
  const bool has_steps = !layout.mapping.steps().empty();
  for (std::int64_t done = 0; done < count; done += kBlock) {
    const int run = static_cast<int>(std::min<std::int64_t>(kBlock, count - done));
    Triple index;
    BlockJet shift, point;
    row_indices(start[0] + done, start, index);
    if (has_steps) shift_with_slopes<kDim>(layout, job.inverse, index, run, shift);
    place_block_jet<kDim>(layout.output, layout.per_mm, index, has_steps ? &shift : nullptr, point);
    if (job.output == ResampleOutput::determinant) {
      for (int i = 0; i < run; i += kLanes)
        store_first(LaneMatrices<kDim>(point.slope, i).determinant, run - i, out + done + i);
      continue;
    }
    for (int i = 0; i < run; ++i) {
      for (int row = 0; row < kDim; ++row) {
        for (int column = 0; column < kDim; ++column) *out++ = point.slope[column][row][i];
      }
    }
  }
}

inline void resample_row(const ResampleJob& job, const Index3& start, std::int64_t count, float* scratch,
                         float* out) {
  if (job.output == ResampleOutput::image || job.output == ResampleOutput::displacement) {
    (job.dimension == 2 ? map_row<2> : map_row<3>)(job, start, count, scratch, out);
  } else {
    (job.dimension == 2 ? differentiate_row<2> : differentiate_row<3>)(job, start, count, out);
  }
}
