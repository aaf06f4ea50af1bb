#include "tiled_filter.h"

#include "core/parallel.h"
#include "filter_rows.h"

namespace voxwarp::cpu {
namespace {

constexpr std::int64_t kNarrowestRow = 8;
constexpr std::int64_t kTilePlanes = kRowsAtOnce;

/// The working memory of one thread, and the three passes over a tile.
class TileWorker {
 public:
  TileWorker(const Kernels& kernels, const Filter& filter, std::int64_t band)
      : kernels_(kernels),
        axes_(filter.axes),
        size_(filter.grid.size),
        plane_floats_(staggered(std::min(reach_of(axes_[1], band), size_[1]) * size_[0])),
        line_floats_(staggered(size_[0] + 2 * kLineMargin)),
        planes_(axes_[2].is_identity() ? 0 : kTilePlanes * plane_floats_),
        lines_(kRowsAtOnce * line_floats_) {
    std::ranges::fill(lines_.span(), 0.0F);
  }

  /// A tile is whole rows of some planes. It serves for all channels.
  void go_to(const Box& tile) {
    const std::int64_t reach = -axes_[1].first;
    tile_ = tile;
    top_ = std::max<std::int64_t>(0, tile.start[1] - reach);
    bottom_ = std::min(size_[1], tile.start[1] + tile.size[1] + reach);
    row_offsets_.clear();
    for (std::int64_t k = 0; k < reach_of(axes_[1], tile.size[1] + kRowsAtOnce); ++k) {
      // Only rows past the end of the tile, which are not kept, would read beyond its halo.
      const std::int64_t y =
          std::clamp(axes_[1].source(tile.start[1] - reach + k, size_[1]), top_, bottom_ - 1);
      row_offsets_.push_back((y - top_) * size_[0]);
    }
    plane_offsets_.clear();
    for (std::int64_t k = 0; k < reach_of(axes_[2], kTilePlanes); ++k)
      plane_offsets_.push_back(row_at(top_, axes_[2].source(tile.start[2] + axes_[2].first + k, size_[2])));
  }

  /// What the next call will read first lies `next` floats after what this one writes, and is fetched
  /// meanwhile.
  void filter(const float* in, float* out, std::int64_t next) {
    if (!axes_[2].is_identity()) filter_planes(in);
    for (std::int64_t j = 0; j < tile_.size[2]; ++j) {
      point_rows(axes_[2].is_identity() ? in + plane_offsets_[j] : &planes_[j * plane_floats_], row_offsets_);
      for (std::int64_t y = 0; y < tile_.size[1]; y += kRowsAtOnce) {
        const std::int64_t at = row_at(tile_.start[1] + y, tile_.start[2] + j);
        filter_rows(
            &rows_[y], static_cast<int>(std::min<std::int64_t>(kRowsAtOnce, tile_.size[1] - y)), out + at,
            reinterpret_cast<std::uintptr_t>(in) + sizeof(float) * static_cast<std::uintptr_t>(at + next));
      }
    }
  }

 private:
  /// Rounds up to an odd number of cache lines, which keeps rows that are used together in different cache
  /// sets.
  static std::int64_t staggered(std::int64_t floats) { return 16 * (divide_up(floats, 16) | 1); }

  std::int64_t row_at(std::int64_t y, std::int64_t z) const { return (z * size_[1] + y) * size_[0]; }

  void point_rows(const float* first, const std::vector<std::int64_t>& offsets) {
    rows_.resize(offsets.size());
    std::ranges::transform(offsets, rows_.begin(), [first](std::int64_t offset) { return first + offset; });
  }

  /// Along z.
  void filter_planes(const float* in) {
    std::array<float*, kRowsAtOnce> planes{};
    for (int j = 0; j < kRowsAtOnce; ++j) planes[j] = &planes_[j * plane_floats_];
    point_rows(in, plane_offsets_);
    kernels_.combine_four(rows_.data(), axes_[2].taps, planes.data(), (bottom_ - top_) * size_[0]);
  }

  /// Along y into lines that have room for their edges, and from those along x.
  void filter_rows(const float* const* rows, int count, float* out, std::uintptr_t ahead) {
    std::array<float*, kRowsAtOnce> lines{};
    for (int j = 0; j < kRowsAtOnce; ++j) lines[j] = &lines_[j * line_floats_ + kLineMargin];
    if (axes_[1].is_identity()) {
      for (int j = 0; j < count; ++j) std::copy_n(rows[j], size_[0], lines[j]);
    } else {
      kernels_.combine_four(rows, axes_[1].taps, lines.data(), size_[0]);
    }
    kernels_.filter_lines(lines[0], line_floats_, count, axes_[0].taps, out, size_[0], ahead);
  }

  const Kernels& kernels_;
  const std::array<AxisFilter, 3>& axes_;
  Index3 size_;
  std::int64_t plane_floats_, line_floats_;
  HostArray<float> planes_, lines_;
  Box tile_;
  std::int64_t top_ = 0, bottom_ = 0;  ///< The tile's rows, with their halo.
  std::vector<std::int64_t> row_offsets_, plane_offsets_;
  RowPointers rows_;
};

}  // namespace

bool TiledFilter::suits(const Filter& filter) {
  return filter.grid.size[0] >= kNarrowestRow && std::ranges::all_of(filter.axes, [](const AxisFilter& axis) {
           return axis.stride == 1 && axis.edge == Edge::repeat &&
                  std::ssize(axis.taps) == 1 - 2 * axis.first && axis.taps.size() <= kMostTapsAtOnce &&
                  !recurses(axis);
         });
}

void TiledFilter::run(const float* in, float* out, int channels, std::int64_t pitch,
                      const UseRows& use) const {
  // A tile's planes should stay in the second-level cache, but the rows of its halo are filtered twice along
  // z.
  constexpr std::int64_t kTileFloats = 48 << 10;
  const Index3& size = filter_.grid.size;
  const std::int64_t halo = std::ssize(filter_.axes[1].taps) - 1;
  const std::int64_t slabs = divide_up(size[2], kTilePlanes);
  const std::int64_t tallest =
      size[2] == 1
          ? std::max<std::int64_t>(kRowsAtOnce, kTileFloats / size[0] / 8)
          : std::max({std::int64_t{kRowsAtOnce}, 3 * halo, kTileFloats / kTilePlanes / size[0] - halo});
  const std::int64_t wanted = std::max(divide_up(size[1], tallest), divide_up(2 * thread_count(), slabs));
  const std::int64_t band = divide_up(divide_up(size[1], wanted), kRowsAtOnce) * kRowsAtOnce;
  const std::int64_t plane_floats = size[0] * size[1];
  const std::int64_t newest =
      -filter_.axes[2].first * plane_floats;  // A tile is the first to read from here on.
  const std::int64_t to_next_tile = slabs > 1 ? kTilePlanes * plane_floats : band * size[0];
  // z runs fastest, so that the planes that one tile shares with the next are still in a cache.
  parallel_for(divide_up(size[1], band) * slabs, [&](std::int64_t begin, std::int64_t end) {
    TileWorker worker(kernels_, filter_, band);
    for (std::int64_t task = begin; task < end; ++task) {
      const std::int64_t y = task / slabs * band, z = task % slabs * kTilePlanes;
      const Box tile{{0, y, z}, {size[0], std::min(band, size[1] - y), std::min(kTilePlanes, size[2] - z)}};
      worker.go_to(tile);
      for (int channel = 0; channel < channels; ++channel) {
        const std::int64_t next = channel + 1 < channels ? pitch : to_next_tile - channel * pitch;
        worker.filter(in + channel * pitch, out + channel * pitch, next + newest);
      }
      for (std::int64_t plane = z; use && plane < z + tile.size[2]; ++plane)
        use(plane * size[1] + y, plane * size[1] + y + tile.size[1]);
    }
  });
}

}  // namespace voxwarp::cpu
