#include "reading/rearrange.h"

#include <cstring>

#include "core/bytes.h"

namespace voxwarp::io {
namespace {

/// Passes through the chunk one run of the fastest axis at a time.
template <class Pixel>
void scatter_chunk(const Chunk& chunk, const std::vector<StoredAxis>& axes, std::byte* result) {
  const StoredAxis& run = axes[0];
  const auto place = [](const StoredAxis& axis, std::int64_t index) {
    return (index - (axis.stride < 0 ? axis.end - 1 : axis.first)) * axis.stride;
  };
  for (std::int64_t done = 0; done < chunk.count;) {
    const std::int64_t start = (chunk.first + done) % run.size;
    const std::int64_t stop = std::min(run.size, start + chunk.count - done);
    std::int64_t rest = (chunk.first + done) / run.size;
    std::int64_t base = 0;
    bool kept = true;
    for (std::size_t a = 1; a < axes.size(); rest /= axes[a++].size) {
      const std::int64_t index = rest % axes[a].size;
      kept &= index >= axes[a].first && index < axes[a].end;
      base += place(axes[a], index);
    }
    for (std::int64_t i = std::max(start, run.first); kept && i < std::min(stop, run.end); ++i) {
      std::memcpy(result + (base + place(run, i)) * sizeof(Pixel),
                  chunk.bytes + (done + i - start) * sizeof(Pixel), sizeof(Pixel));
    }
    done += stop - start;
  }
}

}  // namespace

Storage rearranged(const Storage& storage, const std::vector<StoredAxis>& axes) {
  std::int64_t count = 1;
  bool in_order = true;
  for (const StoredAxis& axis : axes) {
    in_order &= axis.size == 1 || (axis.stride == count && axis.end - axis.first == axis.size);
    count *= axis.size;
  }
  if (in_order) return storage;
  check_length(storage, count);
  Storage result = decoded_by(storage.type, [=](std::span<std::byte> pixels) {
    read_chunks(storage, count, 1, [&](const Chunk& chunk) {
      with_pixel_type(storage.type,
                      [&](auto zero) { scatter_chunk<decltype(zero)>(chunk, axes, pixels.data()); });
    });
  });
  result.files = storage.files;
  result.planar = storage.planar;
  return result;
}

void set_upright(Inspection& found, int orientation) {
  if (orientation < 2 || orientation > 8) return;
  Grid& grid = found.header.grid;
  const std::int64_t width = grid.size[0], height = grid.size[1];
  const std::int64_t unit = found.storage.planar ? 1 : found.header.channels;
  const bool transposed = orientation >= 5;
  const std::int64_t x_sign = orientation == 2 || orientation == 3 || orientation >= 7 ? -1 : 1;
  const std::int64_t y_sign =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7 ? -1 : 1;
  const std::int64_t plane = unit * width * height;
  found.storage =
      rearranged(found.storage, {{unit, 1},
                                 {width, x_sign * unit * (transposed ? height : 1)},
                                 {height, y_sign * unit * (transposed ? 1 : width)},
                                 {found.header.voxel_count() * found.header.channels / plane, plane}});
  found.header.is_turned = true;
  if (!transposed) return;
  std::swap(grid.size[0], grid.size[1]);
  std::swap(grid.spacing[0], grid.spacing[1]);
  if (found.finest_size) std::swap((*found.finest_size)[0], (*found.finest_size)[1]);
}

// The first directory is a count and that many entries, each a tag, a type, a count and a value.
int exif_orientation(std::string_view exif) {
  constexpr std::uint16_t kOrientationTag = 274;
  constexpr std::size_t kEntryBytes = 12;
  const std::endian order = exif.starts_with("MM") ? std::endian::big : std::endian::little;
  const std::size_t directory = binary_at<std::uint32_t>(exif, 4, order);
  for (std::size_t i = 0; i < binary_at<std::uint16_t>(exif, directory, order); ++i) {
    const std::size_t entry = directory + 2 + i * kEntryBytes;
    if (binary_at<std::uint16_t>(exif, entry, order) == kOrientationTag)
      return binary_at<std::uint16_t>(exif, entry + 8, order);
  }
  return 1;
}

}  // namespace voxwarp::io
