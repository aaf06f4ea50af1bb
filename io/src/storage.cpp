#include "storage.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>

#include "core/geometry.h"
#include "core/host_array.h"
#include "core/parallel.h"
#include "inflate.h"
#include "input_file.h"
#include "refuse.h"
#include "words.h"

namespace voxwarp::io {
namespace {

/// Small enough to stay in the second-level cache between reading and converting.
constexpr std::int64_t kChunkVoxels = 1 << 15;
/// A task fills a whole huge page, so that threads do not wait for each other's page faults.
constexpr std::int64_t kTaskVoxels = 1 << 19;
/// Deflate needs at least two bits for a run of 258 bytes.
constexpr std::int64_t kBestDeflateRatio = 1032;

std::int64_t bytes_of(const Storage& storage, std::int64_t count) {
  return count * static_cast<std::int64_t>(size_of(storage.type));
}

template <class Pixel>
void swap_bytes(std::byte* pixels, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i)
    std::reverse(pixels + i * sizeof(Pixel), pixels + (i + 1) * sizeof(Pixel));
}

std::size_t rescale(const Storage& storage, std::span<float> voxels) {
  std::size_t not_finite = 0;
  for (float& voxel : voxels) {
    const auto scaled = static_cast<float>(voxel * storage.slope + storage.intercept);
    not_finite += std::isfinite(scaled) ? 0 : 1;
    voxel = std::isfinite(scaled) ? scaled : 0;
  }
  return not_finite;
}

std::size_t convert_chunk(const Storage& storage, std::byte* pixels, std::span<float> voxels) {
  if (storage.swapped) {
    with_pixel_type(storage.type, [&](auto zero) { swap_bytes<decltype(zero)>(pixels, voxels.size()); });
  }
  const std::size_t not_finite = to_float(storage.type, pixels, voxels);
  if (storage.slope == 1 && storage.intercept == 0) return not_finite;
  if (not_finite == 0) return rescale(storage, voxels);
  // The zeros that stand for NaN must not take the intercept.
  std::size_t total = 0;
  for (std::size_t i = 0; i < voxels.size(); ++i) {
    const std::span<float> voxel = voxels.subspan(i, 1);
    total +=
        to_float(storage.type, pixels + i * size_of(storage.type), voxel) != 0 ? 1 : rescale(storage, voxel);
  }
  return total;
}

/// Converts chunks in parallel. `fetch(first, scratch)` gives the pixels of a chunk, and may use `scratch`,
/// which is as long as they are.
template <class Fetch>
std::size_t convert_chunks(const Storage& storage, std::span<float> voxels, const Fetch& fetch) {
  std::atomic<std::size_t> not_finite = 0;
  parallel_for(divide_up(std::ssize(voxels), kTaskVoxels), [&](std::int64_t begin, std::int64_t end) {
    HostArray<std::byte> scratch(bytes_of(storage, kChunkVoxels));
    const std::int64_t stop = std::min(end * kTaskVoxels, std::ssize(voxels));
    for (std::int64_t first = begin * kTaskVoxels; first < stop; first += kChunkVoxels) {
      const std::int64_t count = std::min(kChunkVoxels, stop - first);
      std::byte* pixels = fetch(first, scratch.span().first(bytes_of(storage, count)));
      not_finite += convert_chunk(storage, pixels, voxels.subspan(first, count));
    }
  });
  return not_finite;
}

/// The fewest bytes that could hold `count` values.
std::int64_t least_bytes(const Storage& storage, std::int64_t count) {
  switch (storage.encoding) {
    case Encoding::raw: return bytes_of(storage, count);
    case Encoding::text: return 2 * count - 1;
    case Encoding::deflate: break;
  }
  return std::max(storage.packed_bytes,
                  (storage.inflated_offset + bytes_of(storage, count)) / kBestDeflateRatio);
}

/// Where a file's `count` values start. Throws if they cannot all be there.
std::int64_t checked_offset(const Storage& storage, const InputFile& file, std::int64_t count) {
  const std::int64_t least = least_bytes(storage, count);
  const std::int64_t offset =
      storage.offset == Storage::kAtEnd ? std::max<std::int64_t>(file.size() - least, 0) : storage.offset;
  if (offset + least > file.size()) {
    refuse_input(file.path(), "is truncated: it has {} bytes, but its header calls for at least {}",
                 file.size(), offset + least);
  }
  return offset;
}

std::size_t load_raw(const Storage& storage, const InputFile& file, std::int64_t offset,
                     std::span<float> voxels) {
  return convert_chunks(storage, voxels, [&](std::int64_t first, std::span<std::byte> scratch) {
    file.read(offset + bytes_of(storage, first), scratch);
    return scratch.data();
  });
}

std::size_t load_deflated(const Storage& storage, const InputFile& file, std::int64_t offset,
                          std::span<float> voxels) {
  HostArray<std::byte> plain(storage.inflated_offset + bytes_of(storage, std::ssize(voxels)));
  {
    HostArray<std::byte> packed(file.size() - offset);
    file.read(offset, packed.span());
    inflate_whole(file.path(), packed.span(), plain.span());
  }
  return convert(storage, plain.data() + storage.inflated_offset, voxels);
}

std::size_t load_text(const Storage& storage, const InputFile& file, std::int64_t offset,
                      std::span<float> voxels) {
  const std::string text = file.text(offset, file.size());
  std::string_view rest = text;
  std::size_t not_finite = 0;
  for (float& voxel : voxels) {
    const std::string_view word = take_word(rest);
    if (word.empty()) refuse_input(file.path(), "is truncated: it has fewer than {} numbers", voxels.size());
    const std::optional<double> number = to_number(word);
    if (!number) refuse_input(file.path(), "is corrupt: voxel {} is not a number", &voxel - voxels.data());
    const double value = is_integer(storage.type) ? std::trunc(*number) : *number;
    not_finite += to_float(PixelType::float64, reinterpret_cast<const std::byte*>(&value), {&voxel, 1});
  }
  return not_finite;
}

}  // namespace

void check_length(const Storage& storage, std::int64_t count) {
  for (const auto& path : storage.files)
    checked_offset(storage, InputFile(path), count / std::ssize(storage.files));
}

std::size_t load(const Storage& storage, std::span<float> voxels) {
  const std::size_t share = voxels.size() / storage.files.size();
  const auto load_share = storage.encoding == Encoding::raw       ? load_raw
                          : storage.encoding == Encoding::deflate ? load_deflated
                                                                  : load_text;
  std::size_t not_finite = 0;
  for (std::size_t i = 0; i < storage.files.size(); ++i) {
    const InputFile file(storage.files[i]);
    const std::span<float> part = voxels.subspan(i * share, share);
    not_finite += load_share(storage, file, checked_offset(storage, file, std::ssize(part)), part);
  }
  return not_finite;
}

std::size_t convert(const Storage& storage, std::byte* pixels, std::span<float> voxels) {
  return convert_chunks(storage, voxels, [&](std::int64_t first, std::span<std::byte>) {
    return pixels + bytes_of(storage, first);
  });
}

}  // namespace voxwarp::io
