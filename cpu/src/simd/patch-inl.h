// The voxels that a bundle meets on one block of planes, copied into a small box. There, neighbours along u
// lie side by side whichever way the rays run, and what is beyond the volume is filled in, so that every
// sample takes the quickest read. That pays unless the rays are much further apart than the voxels.

/// Lines that stay just below a vector of rays, along u and v.
struct RayFloor {
  RayFloor() = default;
  /// The least of several lines is concave and the greatest convex, so the ends of the bundle decide.
  RayFloor(const Bundle& bundle, const SlabView& view, int ray) {
    constexpr float kRounding = 1.0F / 32;
    const RayBlock block{bundle, view, ray, bundle.extent.first};
    const float planes = bundle.extent.end + kPlanesPerBlock - block.first;
    is_close = true;
    for (int i = 0; i < 2; ++i) {
      float low[2];
      for (int end = 0; end < 2; ++end) {
        const V position = block.at(i, end == 0 ? block.first : block.first + planes);
        low[end] = hn::GetLane(hn::MinOfLanes(df, position)) - kRounding;
        const V most = all(low[end] + (i == 0 ? kLanes - 1 : 1) - kRounding);
        is_close = is_close && hn::AllTrue(df, hn::And(position < most, hn::Abs(position) < all(1 << 15)));
      }
      slope[i] = (low[1] - low[0]) / planes;
      start[i] = low[0];
    }
  }

  float start[2], slope[2];  ///< From the bundle's first plane on.
  bool is_close;  ///< On each plane, the rays' cells start within one vector along u, and two rows.
};

class Patch {
 public:
  Patch(const RayJob& job, const SlabView& view, const Bundle& bundle)
      : job_(job), view_(view), bundle_(bundle) {
    for (int ray = 0; ray < bundle.count; ray += kLanes) floors_[ray / kLanes] = {bundle, view, ray};
  }

  /// For the vectors of rays that start at `live`. False if it does not pay, or if slabs divide these rays.
  bool stage(float first, std::span<const int> live) {
    if (view_.owned.first > view_.lowest[1] - 1 || view_.owned.end < view_.highest[1] + 1) return false;
    V least[2] = {all(HUGE_VALF), all(HUGE_VALF)};
    V most[2] = {all(-HUGE_VALF), all(-HUGE_VALF)};
    bool any_close = false;
    for (const int ray : live) {
      any_close = any_close || floors_[ray / kLanes].is_close;
      const RayBlock block{bundle_, view_, ray, first};
      for (int i = 0; i < 2; ++i) {
        const V front = block.at(i, first), back = block.at(i, first + kPlanesPerBlock - 1);
        least[i] = hn::Min(least[i], hn::Min(front, back));
        most[i] = hn::Max(most[i], hn::Max(front, back));
      }
    }
    float extent[2];
    for (int i = 0; i < 2; ++i) {
      start_[i] = hn::GetLane(hn::Floor(hn::MinOfLanes(df, least[i])));
      // Each cell has two sides, and take_from_rows() reads one row more.
      extent[i] = hn::GetLane(hn::Floor(hn::MaxOfLanes(df, most[i]))) - start_[i] +
                  (i == 1 && any_close ? 3.0F : 2.0F);
    }
    start_[2] = first;
    const std::int64_t worth = std::min<std::int64_t>(kRoom, kVoxelsPerSample * kBlock * std::ssize(live));
    if (!(extent[0] * extent[1] * kPlanesPerBlock <= static_cast<float>(worth))) return false;
    size_ = {static_cast<int>(extent[0]), static_cast<int>(extent[1]), kPlanesPerBlock};
    copy(static_cast<int>(live.size()));
    return true;
  }

  template <bool kSlopes>
  void cast(const RayBlock& block, Bundle& bundle) {
    ahead_.fetch_share();
    const auto add = [&](auto take) {
      const float threshold = job_.rays.threshold, least = job_.rays.least;
      hn::AllTrue(df, block.spans_planes())
          ? add_samples<kSlopes>(block, threshold, least, bundle, take)
          : add_samples<kSlopes, false>(block, threshold, least, bundle, take);
    };
    floors_[block.ray / kLanes].is_close ? take_from_rows(block, add) : take_from_pairs(block, add);
  }

 private:
  static constexpr int kRoom = 16384, kVoxelsPerSample = 4;

  /// Close rays find their voxels in three rows, each of which is loaded whole and permuted.
  template <class Add>
  void take_from_rows(const RayBlock& block, Add add) const {
    constexpr float kSignedBias = 0x1.8p23F;  // A whole number plus this has that number's last bits.
    const RayFloor& floor = floors_[block.ray / kLanes];
    struct {
      alignas(32) float bias[kPlanesPerBlock], middle_row[kPlanesPerBlock];
      alignas(32) std::uint32_t index[kPlanesPerBlock];
    } of;
    for (int step = 0; step < kPlanesPerBlock; step += kLanes) {
      const V plane = hn::Iota(df, static_cast<float>(step));
      V cell[2];
      for (int i = 0; i < 2; ++i) {
        const V low = hn::MulAdd(all(floor.slope[i]), plane + all(block.first - bundle_.extent.first),
                                 all(floor.start[i]));
        cell[i] = hn::Max(hn::Floor(low), all(start_[i]));
      }
      hn::Store(all(kSignedBias) - cell[0], df, of.bias + step);
      hn::Store(cell[1] + all(1), df, of.middle_row + step);
      hn::Store(index_of(cell, plane), du, of.index + step);
    }
    const V point[2] = {lanes_of(bundle_.point[0], block.ray), lanes_of(bundle_.point[1], block.ray)};
    const V slope[2] = {lanes_of(bundle_.slope[0], block.ray), lanes_of(bundle_.slope[1], block.ray)};
    add([=, &of, voxels = voxels_, row = std::size_t(size_[0])](int i, V along) {
      const unsigned step = static_cast<unsigned>(i) / kLanes;
      const V u = hn::MulAdd(slope[0], along, point[0]);
      const V cell = hn::Floor(u);
      const auto lanes =
          hn::IndicesFromVec(df, hn::BitCast(di, cell + all(of.bias[step])) & hn::Set(di, kLanes - 1));
      V value[3], rise[3];
      for (std::size_t r = 0; r < 3; ++r) {
        const float* first = voxels + of.index[step] + r * row;
        const V left = hn::TableLookupLanes(hn::LoadU(df, first), lanes);
        rise[r] = hn::TableLookupLanes(hn::LoadU(df, first + 1), lanes) - left;
        value[r] = hn::MulAdd(rise[r], u - cell, left);
      }
      const V v = hn::MulAdd(slope[1], along, point[1]) - all(of.middle_row[step]);
      const auto up = [&](const V(&rows)[3]) {
        return hn::IfNegativeThenElse(v, rows[1] - rows[0], rows[2] - rows[1]);
      };
      return RaySample{hn::MulAdd(up(value), v, value[1]), {hn::MulAdd(up(rise), v, rise[1]), up(value)}};
    });
  }

  template <class Add>
  void take_from_pairs(const RayBlock& block, Add add) const {
    Corners corners;
    const V point[2] = {lanes_of(bundle_.point[0], block.ray), lanes_of(bundle_.point[1], block.ray)};
    const V slope[2] = {lanes_of(bundle_.slope[0], block.ray), lanes_of(bundle_.slope[1], block.ray)};
    const V first = all(block.first - view_.middle);
    V plane = all(0);
    for (int at = 0; at < kBlock; at += kLanes, plane += all(1)) {
      V cell[2];
      for (int i = 0; i < 2; ++i) {
        const V position = hn::MulAdd(slope[i], first + plane, point[i]);
        cell[i] = hn::Floor(position);
        store(position - cell[i], corners.fraction[i], at);
      }
      hn::Store(hn::ShiftLeft<2>(index_of(cell, plane)), du, &corners.offset[0][at]);
    }
    add([&corners, low = voxels_, high = voxels_ + size_[0]](int i, V /*along*/) {
      V corner[4];
      read_pairs(low, &corners.offset[0][i], corner[0], corner[1]);
      read_pairs(high, &corners.offset[0][i], corner[2], corner[3]);
      return bilinear(corner, corners, i);
    });
  }

  /// `plane` counts from the patch's first.
  HWY_INLINE VU index_of(const V (&cell)[2], V plane) const {
    const V row = hn::MulAdd(plane, all(static_cast<float>(size_[1])), cell[1] - all(start_[1]));
    return biased_whole(hn::MulAdd(row, all(static_cast<float>(size_[0])), cell[0] - all(start_[0]))) -
           hn::Set(du, kWholeBias);
  }

  void copy(int vectors) {
    // The part that the slab holds.
    int count[3];
    std::int64_t from_stride[3];
    const int to_stride[3] = {1, size_[0], size_[0] * size_[1]};
    const float* from = job_.voxels;
    float* to = voxels_;
    bool whole = true, empty = false;
    for (int i = 0; i < 3; ++i) {
      const float first = std::max(start_[i], view_.lowest[i]);
      const float end = std::min(start_[i] + static_cast<float>(size_[i]), view_.highest[i] + 1);
      count[i] = static_cast<int>(end - first);
      from_stride[i] = view_.stride[i] / sizeof(float);
      whole = whole && count[i] == size_[i];
      empty = empty || count[i] <= 0;
      if (empty) break;
      from += static_cast<std::int64_t>(first - view_.lowest[i]) * from_stride[i];
      to += static_cast<std::int64_t>(first - start_[i]) * to_stride[i];
    }
    if (!whole) std::fill_n(voxels_, to_stride[2] * size_[2], job_.rays.threshold);
    if (empty) return;
    ahead_ = {view_, bundle_, from, count, vectors};
    for (std::int64_t v = 0; v < count[1]; ++v, from += from_stride[1], to += to_stride[1]) {
      if (bundle_.axis == 0) {
        transpose(from, from_stride[0], count[0], count[2], to, to_stride[2]);
        continue;
      }
      for (std::int64_t plane = 0; plane < count[2]; ++plane)
        std::copy_n(from + plane * from_stride[2], count[0], to + plane * to_stride[2]);
    }
  }

  const RayJob& job_;
  const SlabView& view_;
  const Bundle& bundle_;
  float start_[3] = {};  ///< Along u, v and the axis.
  std::array<int, 3> size_{};
  Prefetcher ahead_;
  std::array<RayFloor, kRayTileWidth * kRayTileHeight / kLanes> floors_;
  alignas(64) float voxels_[kRoom + kLanes];  ///< A row's load may run past its end.
};
