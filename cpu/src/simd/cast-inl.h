// Rays through a slab. A block is one vector of neighbouring rays on successive planes.

constexpr int kPlanesPerBlock = kBlock / kLanes;

/// The rays of a tile that cross the same planes in the same order. Each row is padded to whole vectors with
/// idle copies, whose pixel is -1.
struct Bundle {
  using Values = std::array<float, kRayTileWidth * kRayTileHeight>;

  void add(const RayJob& job, const portable::Ray& ray, portable::Planes planes, int at) {
    const int across[2] = {portable::u_axis(axis), portable::v_axis(axis)};
    for (int i = 0; i < 2; ++i) {
      point[i][count] = ray.point[across[i]] + portable::middle_of(&job.rays, across[i]);
      slope[i][count] = ray.slope[across[i]];
    }
    first[count] = planes.first;
    end[count] = planes.end;
    extent = {std::min(extent.first, planes.first), std::max(extent.end, planes.end)};
    pixel[count++] = at;
  }

  void pad() {
    for (; count % kLanes != 0; ++count) {
      for (Values* values : {&point[0], &point[1], &slope[0], &slope[1], &first, &end, &sum, &limit})
        (*values)[count] = (*values)[count - 1];
      for (Values& values : slopes) values[count] = 0;
      weight[count] = 0;
      pixel[count] = -1;
    }
  }

  alignas(64) Values point[2], slope[2], first, end;  ///< Along u and v; the planes.
  Values sum, limit, slopes[4], weight;
  std::array<int, kRayTileWidth * kRayTileHeight> pixel;
  int count = 0, axis = 0;
  bool rises = true;
  portable::Planes extent;
};

HWY_INLINE V lanes_of(const Bundle::Values& values, int ray) { return hn::Load(df, values.data() + ray); }

/// A slab as the rays along one axis see it. Pairs are for u and v.
struct SlabView {
  SlabView(const RayJob& job, int axis) : middle(portable::middle_of(&job.rays, axis)) {
    const float4 size = job.rays.size;
    const auto row = static_cast<std::uint32_t>(size[0]);
    const std::uint32_t strides[3] = {1, row, row * static_cast<std::uint32_t>(size[1])};
    const float4 least{0, 0, static_cast<float>(portable::first_plane(job.slab))};
    const float4 most{size[0] - 1, size[1] - 1,
                      static_cast<float>(portable::last_plane(job.slab, static_cast<int>(size[2])))};
    const int axes[3] = {portable::u_axis(axis), portable::v_axis(axis), axis};
    for (int i = 0; i < 3; ++i) {
      stride[i] = strides[axes[i]] * std::uint32_t{sizeof(float)};
      lowest[i] = least[axes[i]];
      highest[i] = most[axes[i]];
    }
    owned = axis == 2
                ? portable::Planes{-1, size[1]}
                : portable::Planes{static_cast<float>(job.slab.lower), static_cast<float>(job.slab.upper)};
  }

  std::uint32_t stride[3];      ///< In bytes, as offsets are.
  float lowest[3], highest[3];  ///< The indices that it holds along u, v and the axis.
  portable::Planes owned;       ///< Along v.
  float middle;
};

using Offsets = Column<std::uint32_t>;

/// The four voxels around each sample of a block, u fastest.
struct Corners {
  Floats fraction[2];
  Offsets offset[4];
  Floats on[4];  ///< 1 for a voxel that exists, of a sample that counts.
};

/// One vector of a bundle's rays, from plane `first` on.
struct RayBlock {
  V at(int across, float plane) const {
    return hn::MulAdd(lanes_of(bundle.slope[across], ray), all(plane - view.middle),
                      lanes_of(bundle.point[across], ray));
  }

  M counts_on(float plane) const {
    return hn::And(lanes_of(bundle.first, ray) <= all(plane), lanes_of(bundle.end, ray) > all(plane));
  }
  M spans_planes() const { return hn::And(counts_on(first), counts_on(first + kPlanesPerBlock - 1)); }

  /// Whether every sample counts, and has all four voxels. Positions are monotonic, so the ends decide.
  bool is_inside() const {
    const float last = first + kPlanesPerBlock - 1;
    M inside = spans_planes();
    for (int i = 0; i < 2; ++i) {
      inside = hn::And(inside, hn::Min(at(i, first), at(i, last)) >= all(view.lowest[i]));
      inside = hn::And(inside, hn::Max(at(i, first), at(i, last)) < all(view.highest[i]));
    }
    return hn::AllTrue(df, inside);
  }

  /// Gives the fractions and the first offsets.
  void locate_inside(Corners& corners) const {
    const V point[2] = {lanes_of(bundle.point[0], ray), lanes_of(bundle.point[1], ray)};
    const V slope[2] = {lanes_of(bundle.slope[0], ray), lanes_of(bundle.slope[1], ray)};
    const VU stride[3] = {hn::Set(du, view.stride[0]), hn::Set(du, view.stride[1]),
                          hn::Set(du, view.stride[2])};
    VU start = hn::Set(du, start_of(first) - static_cast<std::uint32_t>(view.lowest[1]) * view.stride[1]);
    V along = all(first - view.middle);
    for (int at = 0; at < kBlock; at += kLanes, start += stride[2], along += all(1)) {
      VU offset = start;
      for (int i = 0; i < 2; ++i) {
        const V position = hn::MulAdd(slope[i], along, point[i]);
        const V cell = hn::Floor(position);
        store(position - cell, corners.fraction[i], at);
        offset += biased_whole(cell) * stride[i];
      }
      hn::Store(offset, du, &corners.offset[0][at]);
    }
  }

  /// The offset of a plane, less the bias of both indices. Sums wrap around.
  std::uint32_t start_of(float plane) const {
    return static_cast<std::uint32_t>(plane - view.lowest[2]) * view.stride[2] -
           kWholeBias * (view.stride[0] + view.stride[1]);
  }

  /// Offsets stay on the slab.
  void locate(Corners& corners) const {
    for (int step = 0; step < kPlanesPerBlock; ++step) {
      const float plane = first + static_cast<float>(step);
      M counts = counts_on(plane);
      VU offset[2][2];
      M exists[2][2];
      for (int i = 0; i < 2; ++i) {
        const V position = at(i, plane);
        const V cell = hn::Floor(position);
        store(position - cell, corners.fraction[i], step * kLanes);
        if (i == 1)
          counts = hn::And(counts, hn::And(cell >= all(view.owned.first), cell < all(view.owned.end)));
        for (int side = 0; side < 2; ++side) {
          const V index = cell + all(static_cast<float>(side));
          const V held = hn::Min(hn::Max(index, all(view.lowest[i])), all(view.highest[i]));
          exists[i][side] = held == index;
          offset[i][side] = biased_whole(held - all(view.lowest[i])) * hn::Set(du, view.stride[i]);
        }
      }
      const VU start = hn::Set(du, start_of(std::min(plane, view.highest[2])));
      for (int corner = 0; corner < 4; ++corner) {
        hn::Store(start + offset[0][corner % 2] + offset[1][corner / 2], du,
                  &corners.offset[corner][step * kLanes]);
        store(one_where(hn::And(counts, hn::And(exists[0][corner % 2], exists[1][corner / 2]))),
              corners.on[corner], step * kLanes);
      }
    }
  }

  const Bundle& bundle;
  const SlabView& view;
  int ray;
  float first;
};

// Voxels are broadcast and blended into place, which costs less than a gather or than inserting them.

template <class Tag>
HWY_INLINE auto broadcast_from(Tag tag, const float* voxels, std::uint32_t offset) {
  hn::TFromD<Tag> bits;
  std::memcpy(&bits, reinterpret_cast<const char*>(voxels) + offset, sizeof bits);
  return hn::Set(tag, bits);
}

/// The voxel at each of a vector's offsets.
HWY_INLINE V read_singles(const float* voxels, const std::uint32_t* at) {
  constexpr hn::Repartition<double, decltype(df)> wide;
  const auto two = [&](int i) {
    return hn::BitCast(wide,
                       hn::OddEven(broadcast_from(df, voxels, at[i + 1]), broadcast_from(df, voxels, at[i])));
  };
  const auto four = [&](int i) { return hn::OddEven(two(i + 2), two(i)); };
  return hn::BitCast(df, kLanes == 8 ? hn::ConcatUpperLower(wide, four(kLanes - 4), four(0)) : four(0));
}

/// The same, and the voxel after each.
HWY_INLINE void read_pairs(const float* voxels, const std::uint32_t* at, V& left, V& right) {
  constexpr hn::Repartition<double, decltype(df)> wide;
  const auto two = [&](int i) {
    return hn::OddEven(broadcast_from(wide, voxels, at[i + 2]), broadcast_from(wide, voxels, at[i]));
  };
  const auto every_other = [&](int i) {
    return hn::BitCast(df, kLanes == 8 ? hn::ConcatUpperLower(wide, two(i + kLanes - 4), two(i)) : two(i));
  };
  const V even = every_other(0);
  const V odd = every_other(1);
  left = hn::OddEven(hn::DupEven(odd), even);
  right = hn::OddEven(odd, hn::DupOdd(even));
}

/// The voxels that locate() found for the samples from `i` on, less the threshold.
HWY_INLINE void read_corners(const RayJob& job, const Corners& corners, int i, V (&corner)[4]) {
  for (int c = 0; c < 4; ++c)
    corner[c] =
        (read_singles(job.voxels, &corners.offset[c][i]) - all(job.rays.threshold)) * load(corners.on[c], i);
}

/// A sample, and its slopes along u and v.
struct RaySample {
  V value, slope[2];
};

HWY_INLINE RaySample bilinear(const V (&corner)[4], const Corners& corners, int i) {
  const V low_step = corner[1] - corner[0];
  const V high_step = corner[3] - corner[2];
  const V low = hn::MulAdd(low_step, load(corners.fraction[0], i), corner[0]);
  const V up = hn::MulAdd(high_step, load(corners.fraction[0], i), corner[2]) - low;
  return {hn::MulAdd(up, load(corners.fraction[1], i), low),
          {mix(low_step, high_step, load(corners.fraction[1], i)), up}};
}

/// Adds a block's samples to its rays. `take(i, along)` gives those from i on, which lie `along` planes from
/// the middle. Unless `kAllCount`, those off a ray's own planes are left out.
template <bool kSlopes, bool kAllCount = true, class Take>
HWY_INLINE void add_samples(const RayBlock& block, float threshold, float least, Bundle& bundle, Take take) {
  V sum = all(0);
  V slopes[4] = {all(0), all(0), all(0), all(0)};
  V along = all(block.first - block.view.middle);
  const V first = lanes_of(bundle.first, block.ray) - all(block.view.middle);
  const V end = lanes_of(bundle.end, block.ray) - all(block.view.middle);
  _Pragma("GCC unroll 1") for (int at = 0; at < kBlock; at += kLanes, along += all(1)) {
    const auto counted = [&](V value) {
      return kAllCount ? value : hn::IfThenElseZero(hn::And(first <= along, along < end), value);
    };
    const RaySample sample = take(at, along);
    const V value = sample.value - all(threshold);
    sum += counted(hn::Max(value, all(least)));
    for (int i = 0; kSlopes && i < 2; ++i) {
      const V slope = counted(hn::IfThenElseZero(value >= all(least), sample.slope[i]));
      slopes[i] += slope;
      slopes[2 + i] = hn::MulAdd(slope, along, slopes[2 + i]);
    }
  }
  const auto add = [&](V value, Bundle::Values& to) {
    hn::Store(lanes_of(to, block.ray) + value, df, to.data() + block.ray);
  };
  add(sum, bundle.sum);
  for (int i = 0; kSlopes && i < 4; ++i) add(slopes[i], bundle.slopes[i]);
}

template <bool kSlopes>
void cast_block(const RayJob& job, const RayBlock& block, Bundle& bundle) {
  Corners corners;
  const auto add = [&](float threshold, auto read) {
    add_samples<kSlopes>(block, threshold, job.rays.least, bundle, [read, &corners](int i, V /*along*/) {
      V corner[4];
      read(i, corner);
      return bilinear(corner, corners, i);
    });
  };
  if (!block.is_inside()) {
    block.locate(corners);
    return add(0, [&](int i, V(&corner)[4]) { read_corners(job, corners, i, corner); });
  }
  block.locate_inside(corners);
  const std::uint32_t* offsets = corners.offset[0].at;
  const std::size_t next_u = block.view.stride[0] / sizeof(float);
  const float* low = job.voxels;
  const float* high = low + block.view.stride[1] / sizeof(float);
  if (next_u == 1) {
    return add(job.rays.threshold, [=](int i, V(&corner)[4]) {
      read_pairs(low, offsets + i, corner[0], corner[1]);
      read_pairs(high, offsets + i, corner[2], corner[3]);
    });
  }
  add(job.rays.threshold,
      [offsets, from = std::array{low, low + next_u, high, high + next_u}](int i, V(&corner)[4]) {
        for (int c = 0; c < 4; ++c) corner[c] = read_singles(from[c], offsets + i);
      });
}

/// The adjoint of a block's samples by the voxels.
void spread_block(const RayJob& job, const RayBlock& block, Bundle& bundle) {
  Corners corners;
  block.locate(corners);
  const bool clamps = job.rays.least == 0;
  Floats shares[4];
  for (int i = 0; i < kBlock; i += kLanes) {
    V weight = lanes_of(bundle.weight, block.ray);
    if (clamps) {
      V corner[4];
      read_corners(job, corners, i, corner);
      weight = hn::IfThenElseZero(bilinear(corner, corners, i).value >= all(0), weight);
    }
    const V high = weight * load(corners.fraction[1], i);
    for (int row = 0; row < 2; ++row) {
      const V share = row == 0 ? weight - high : high;
      const V right = share * load(corners.fraction[0], i);
      store((share - right) * load(corners.on[2 * row], i), shares[2 * row], i);
      store(right * load(corners.on[2 * row + 1], i), shares[2 * row + 1], i);
    }
  }
  // Plane after plane for each ray: neighbouring rays share voxels, and would wait for each other's stores.
  for (int ray = 0; ray < kLanes; ++ray) {
    for (int i = ray; i < kBlock; i += kLanes) {
      for (int c = 0; c < 4; ++c) job.by_voxel[corners.offset[c][i] / sizeof(float)] += shares[c][i];
    }
  }
}
