#include "tiled_filter.h"

#include "along_row.h"
#include "core/parallel.h"

namespace voxwarp::cpu {
namespace {

constexpr std::int64_t kNarrowestRow = 8;

/// The working memory of one thread, and the three passes over a tile.
class TileWorker {
 public:
  TileWorker(const Kernels& kernels, const Filter& filter, std::int64_t band)
      : kernels_(kernels),
        axes_(filter.axes),
        size_(filter.grid.size),
        plane_floats_(std::min(reach_of(axes_[1], band), size_[1]) * size_[0] + kStagger),
        line_floats_(reach_of(axes_[0], size_[0]) + kStagger),
        planes_(axes_[2].is_identity() ? 0 : kRowsAtOnce * plane_floats_),
        lines_(kRowsAtOnce * line_floats_),
        margin_(-axes_[0].first) {
    for (std::int64_t i = 1; i <= margin_; ++i) {
      for (const std::int64_t x : {-i, size_[0] - 1 + i}) edges_.push_back({x, axes_[0].source(x, size_[0])});
    }
    for (int line = 0; line < kRowsAtOnce; ++line) {
      for (std::size_t k = 0; k < axes_[0].taps.size(); ++k)
        shifted_[line].push_back(&lines_[line * line_floats_ + k]);
    }
  }

  /// The tile is whole rows of up to kRowsAtOnce planes.
  void filter(const float* in, float* out, const Box& tile) {
    const std::int64_t reach = -axes_[1].first;
    const std::int64_t top = std::max<std::int64_t>(0, tile.start[1] - reach);
    const std::int64_t bottom = std::min(size_[1], tile.start[1] + tile.size[1] + reach);
    const auto row_at = [&](std::int64_t y, std::int64_t z) { return (z * size_[1] + y) * size_[0]; };
    std::array<float*, kRowsAtOnce> planes{};
    if (!axes_[2].is_identity()) {
      for (int j = 0; j < kRowsAtOnce; ++j) planes[j] = &planes_[j * plane_floats_];
      rows_.clear();
      for (std::int64_t k = 0; k < reach_of(axes_[2], kRowsAtOnce); ++k)
        rows_.push_back(in + row_at(top, axes_[2].source(tile.start[2] + axes_[2].first + k, size_[2])));
      kernels_.combine_four(rows_.data(), axes_[2].taps, planes.data(), (bottom - top) * size_[0]);
    }
    for (std::int64_t j = 0; j < tile.size[2]; ++j) {
      const std::int64_t z = tile.start[2] + j;
      const float* plane = planes[j] != nullptr ? planes[j] : in + row_at(top, z);
      rows_.clear();
      for (std::int64_t k = 0; k < reach_of(axes_[1], tile.size[1] + kRowsAtOnce); ++k) {
        // Only rows past the end of the tile, which are not kept, would read beyond its halo.
        const std::int64_t y =
            std::clamp(axes_[1].source(tile.start[1] - reach + k, size_[1]), top, bottom - 1);
        rows_.push_back(plane + (y - top) * size_[0]);
      }
      for (std::int64_t y = 0; y < tile.size[1]; y += kRowsAtOnce)
        filter_rows(&rows_[y], std::min<std::int64_t>(kRowsAtOnce, tile.size[1] - y),
                    out + row_at(tile.start[1] + y, z));
    }
  }

 private:
  /// An odd number of cache lines, which keeps rows that are used together out of each other's cache sets.
  static constexpr std::int64_t kStagger = 48;

  /// Along y into lines that have room for their edges, and from those along x.
  void filter_rows(const float* const* rows, std::int64_t count, float* out) {
    std::array<float*, kRowsAtOnce> lines{};
    for (int j = 0; j < kRowsAtOnce; ++j) lines[j] = &lines_[j * line_floats_ + margin_];
    if (axes_[1].is_identity()) {
      for (std::int64_t j = 0; j < count; ++j) std::copy_n(rows[j], size_[0], lines[j]);
    } else {
      kernels_.combine_four(rows, axes_[1].taps, lines.data(), size_[0]);
    }
    for (std::int64_t j = 0; j < count; ++j) {
      for (const auto& edge : edges_) lines[j][edge[0]] = lines[j][edge[1]];
    }
    for (std::int64_t j = 0; j < count; ++j)
      kernels_.combine_rows(shifted_[j].data(), axes_[0].taps, out + j * size_[0], size_[0]);
  }

  const Kernels& kernels_;
  const std::array<AxisFilter, 3>& axes_;
  Index3 size_;
  std::int64_t plane_floats_, line_floats_;
  HostArray<float> planes_, lines_;
  std::int64_t margin_;
  std::vector<std::array<std::int64_t, 2>> edges_;  ///< A place beside a line, and the voxel that fills it.
  RowPointers rows_;
  std::array<RowPointers, kRowsAtOnce> shifted_;  ///< Each line, as each tap along x sees it.
};

}  // namespace

bool TiledFilter::suits(const Filter& filter) {
  return filter.grid.size[0] >= kNarrowestRow && std::ranges::all_of(filter.axes, [](const AxisFilter& axis) {
           return axis.stride == 1 && std::ssize(axis.taps) == 1 - 2 * axis.first &&
                  axis.taps.size() <= kMostTapsAtOnce && !recurses(axis);
         });
}

void TiledFilter::run(const float* in, float* out, int channels, std::int64_t pitch,
                      const UseRows& use) const {
  // A tile's planes should stay in the second-level cache, but the rows of its halo are filtered twice along
  // z.
  constexpr std::int64_t kTileFloats = 48 << 10;
  const Index3& size = filter_.grid.size;
  const std::int64_t halo = std::ssize(filter_.axes[1].taps) - 1;
  const std::int64_t slabs = divide_up(size[2], kRowsAtOnce);
  const std::int64_t tallest =
      size[2] == 1
          ? std::max<std::int64_t>(kRowsAtOnce, kTileFloats / size[0] / 8)
          : std::max({std::int64_t{kRowsAtOnce}, 3 * halo, kTileFloats / kRowsAtOnce / size[0] - halo});
  const std::int64_t wanted = std::max(divide_up(size[1], tallest), divide_up(2 * thread_count(), slabs));
  const std::int64_t band = divide_up(divide_up(size[1], wanted), kRowsAtOnce) * kRowsAtOnce;
  // z runs fastest, so that the planes that one tile shares with the next are still in a cache.
  parallel_for(divide_up(size[1], band) * slabs, [&](std::int64_t begin, std::int64_t end) {
    TileWorker worker(kernels_, filter_, band);
    for (std::int64_t task = begin; task < end; ++task) {
      const std::int64_t y = task / slabs * band, z = task % slabs * kRowsAtOnce;
      const Box tile{
          {0, y, z},
          {size[0], std::min(band, size[1] - y), std::min<std::int64_t>(kRowsAtOnce, size[2] - z)}};
      for (int channel = 0; channel < channels; ++channel)
        worker.filter(in + channel * pitch, out + channel * pitch, tile);
      for (std::int64_t plane = z; use && plane < z + tile.size[2]; ++plane)
        use(plane * size[1] + y, plane * size[1] + y + tile.size[1]);
    }
  });
}

}  // namespace voxwarp::cpu
