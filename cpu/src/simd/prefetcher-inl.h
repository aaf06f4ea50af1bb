// Prefetching for the ray caster.

/// Asks for the voxels that a later patch will copy, which are too scattered for the processor to foresee. It
/// does so in shares, between which the rays are computed. Addresses are numbers, not pointers: they may lie
/// off the volume, which a prefetch allows.
class Prefetcher {
 public:
  Prefetcher() = default;
  /// The present patch takes `count` voxels from `from` on.
  Prefetcher(const SlabView& view, const Bundle& bundle, const float* from, const int (&count)[3],
             int shares) {
    // Runs of voxels lie along x, and successive planes of x share their cache lines.
    const bool along_x = bundle.axis == 0;
    const int planes =
        (bundle.rises ? 1 : -1) * (along_x ? kLineBytes / int{sizeof(float)} : kPlanesPerBlock);
    row_ = reinterpret_cast<std::uintptr_t>(from) + std::int64_t{planes} * view.stride[2];
    for (int i = 0; i < 2; ++i)
      row_ += static_cast<std::int64_t>(static_cast<float>(planes) * bundle.slope[i][0]) * view.stride[i];
    runs_ = count[along_x ? 0 : 2];
    run_stride_ = view.stride[along_x ? 0 : 2];
    run_bytes_ = along_x ? 1 : count[0] * sizeof(float) + kLineBytes - 1;
    row_stride_ = view.stride[1];
    left_ = runs_ * count[1];
    share_ = (left_ - 1) / shares + 1;
  }

  HWY_INLINE void fetch_share() {
    for (const int rest = std::max(left_ - share_, 0); left_ > rest; --left_) {
      for (std::uintptr_t byte = 0; byte < run_bytes_; byte += kLineBytes)
        __builtin_prefetch(reinterpret_cast<const void*>(row_ + run_ * run_stride_ + byte), 0, 2);
      if (++run_ < runs_) continue;
      run_ = 0;
      row_ += row_stride_;
    }
  }

 private:
  static constexpr int kLineBytes = 64;
  std::uintptr_t row_ = 0, row_stride_ = 0, run_stride_ = 0, run_bytes_ = 0;
  int run_ = 0, runs_ = 0, left_ = 0, share_ = 0;
};
