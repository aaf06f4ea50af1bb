// Linear interpolation without gradients, which needs about half the instructions of `linear`: two neighbours
// along x stay side by side, as they were loaded, until the other axes have been blended.

/// The cells of one vector of positions. A position off the volume takes the nearest edge. Offsets are
/// 32-bit.
template <int kDim>
class Cells {
 public:
  static bool reaches(const VolumeView& volume) {
    return volume.plane * volume.size[2] <= std::numeric_limits<std::int32_t>::max();
  }

  /// With `kInterior`, the caller knows that every position has a voxel before and after it on each axis.
  template <bool kInterior = false>
  HWY_INLINE void locate(const VolumeView& volume, const V (&at)[3]) {
    VU offset = hn::Zero(du);
    std::uint32_t stride = 1, bias = 0;
    VW_UNROLL for (int axis = 0; axis < kDim; ++axis) {
      const int length = volume.size[axis];
      V on_axis = at[axis], first = at[axis];
      if constexpr (!kInterior) {
        on_axis = hn::Min(hn::IfThenElseZero(on_axis > all(0), on_axis), all(static_cast<float>(length - 1)));
        first = hn::Min(on_axis, all(static_cast<float>(std::max(length - 2, 0))));
      }
      first = hn::Floor(first);
      hn::Store(on_axis - first, df, fraction_[axis]);
      offset += axis == 0 ? biased_whole(first) : biased_whole(first) * hn::Set(du, stride);
      bias += kWholeBias * stride;  // Both sums wrap around.
      stride *= length;
    }
    hn::Store(hn::BitCast(di, offset - hn::Set(du, bias)), di, offset_);
  }

  std::int32_t first_offset() const { return offset_[0]; }

  /// `voxels` are those of the volume, or of another of its size.
  HWY_INLINE V read(const VolumeView& volume, const float* voxels) const {
    const std::int64_t next_row = volume.size[1] > 1 ? volume.size[0] : 0;
    const std::int64_t next_plane = volume.size[2] > 1 ? volume.plane : 0;
    const float* rows[4] = {voxels, in_register(voxels + next_row), in_register(voxels + next_plane),
                            in_register(voxels + next_plane + next_row)};
    V blended[2];
    VW_UNROLL for (int half = 0; half < 2; ++half) {
      const auto doubled = [&](int axis) {
        const V t = hn::Load(df, fraction_[axis]);
        return half == 0 ? hn::InterleaveLower(df, t, t) : hn::InterleaveUpper(df, t, t);
      };
      const std::int32_t* at = offset_ + 2 * half;
      blended[half] = mix(pairs(rows[0], at), pairs(rows[1], at), doubled(1));
      if constexpr (kDim == 3)
        blended[half] =
            mix(blended[half], mix(pairs(rows[2], at), pairs(rows[3], at), doubled(1)), doubled(2));
    }
    const V even = hn::InterleaveLower(df, blended[0], blended[1]);
    const V odd = hn::InterleaveUpper(df, blended[0], blended[1]);
    return mix(hn::InterleaveLower(df, even, odd), hn::InterleaveUpper(df, even, odd),
               hn::Load(df, fraction_[0]));
  }

  /// Whether each cell follows the one before it in memory, as is usual under a smooth field.
  HWY_INLINE bool are_in_a_row() const {
    return hn::AllTrue(di, hn::Load(di, offset_) == hn::Set(di, offset_[0]) + hn::Iota(di, 0));
  }

  /// What read() gives for such cells, from a quarter of the loads.
  HWY_INLINE V read_in_a_row(const VolumeView& volume, const float* voxels) const {
    const std::int64_t next_row = volume.size[1] > 1 ? volume.size[0] : 0;
    const std::int64_t next_plane = volume.size[2] > 1 ? volume.plane : 0;
    const auto along_y = [&](const float* at) {
      return mix(hn::LoadU(df, at), hn::LoadU(df, at + next_row), hn::Load(df, fraction_[1]));
    };
    const auto along_yz = [&](const float* at) {
      return kDim == 3 ? mix(along_y(at), along_y(at + next_plane), hn::Load(df, fraction_[kDim - 1]))
                       : along_y(at);
    };
    return mix(along_yz(voxels + offset_[0]), along_yz(voxels + offset_[0] + 1), hn::Load(df, fraction_[0]));
  }

 private:
  /// Two floats from each of the offsets 0 and 1, and then 4 and 5.
  static HWY_INLINE V pairs(const float* row, const std::int32_t* at) {
    constexpr hn::Repartition<std::uint64_t, decltype(df)> d64;
    const auto two = [&](int first) {
      std::uint64_t bits[2];
      for (int i = 0; i < 2; ++i) std::memcpy(&bits[i], row + at[first + i], sizeof(std::uint64_t));
      return hn::OddEven(hn::Set(d64, bits[1]), hn::Set(d64, bits[0]));
    };
    return hn::BitCast(df, kLanes == 8 ? hn::ConcatUpperLower(d64, two(4), two(0)) : two(0));
  }

  alignas(32) float fraction_[kDim][kLanes];
  alignas(32) std::int32_t offset_[kLanes];
};
