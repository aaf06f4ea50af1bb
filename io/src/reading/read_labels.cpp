// Reading voxels as positions in a table of their exact values.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <mutex>
#include <numeric>

#include "core/parallel.h"
#include "io/image_file.h"
#include "reading/loading.h"

namespace voxwarp::io {
namespace {

/// Floats count exactly to 2^24, and the last position is left for a background that the image lacks.
constexpr std::size_t kMaxLabels = (1 << 24) - 1;

/// Numbers bit patterns in the order in which they first come: a hash table with linear probing.
class Numbering {
 public:
  std::uint32_t number_of(std::uint64_t key) {
    std::uint32_t& slot = slot_of(key);
    if (slot != kFree) return slot;
    const std::uint32_t number = slot = static_cast<std::uint32_t>(keys_.size());
    keys_.push_back(key);
    if (2 * keys_.size() > slots_.size()) grow();
    return number;
  }

  const std::vector<std::uint64_t>& keys() const { return keys_; }

 private:
  static constexpr std::uint32_t kFree = ~0U;
  static constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

  std::uint32_t& slot_of(std::uint64_t key) {
    std::size_t at = (key ^ key >> 32) * kGoldenRatio >> (64 - bits_);
    while (slots_[at] != kFree && keys_[slots_[at]] != key) at = (at + 1) & (slots_.size() - 1);
    return slots_[at];
  }

  void grow() {
    slots_.assign(std::size_t{1} << ++bits_, kFree);
    for (std::uint32_t number = 0; number < keys_.size(); ++number) slot_of(keys_[number]) = number;
  }

  int bits_ = 10;
  std::vector<std::uint32_t> slots_ = std::vector<std::uint32_t>(std::size_t{1} << bits_, kFree);
  std::vector<std::uint64_t> keys_;
};

template <class Pixel>
Pixel pixel_at(const void* bytes) {
  Pixel pixel;
  std::memcpy(&pixel, bytes, sizeof pixel);
  return pixel;
}

/// Returns how many pixels were not finite. They take the number of `zero`.
template <class Pixel>
std::size_t number_chunk(const Chunk& chunk, Pixel zero, Numbering& numbering, float* numbers) {
  std::size_t not_finite = 0;
  Pixel last{};
  float number = 0;
  for (std::int64_t i = 0; i < chunk.count; ++i) {
    auto pixel = pixel_at<Pixel>(chunk.bytes + i * sizeof(Pixel));
    if constexpr (std::is_floating_point_v<Pixel>) {
      not_finite += std::isfinite(pixel) ? 0 : 1;
      pixel = (std::isfinite(pixel) ? pixel : zero) + 0;  // Makes -0 and 0 one label.
    }
    if (i == 0 || pixel != last) {
      std::uint64_t key = 0;
      std::memcpy(&key, &pixel, sizeof pixel);
      number = static_cast<float>(numbering.number_of(key));
      last = pixel;
    }
    numbers[chunk.first + i] = number;
  }
  return not_finite;
}

template <class Pixel>
std::vector<std::byte> table_of(const std::vector<Pixel>& values) {
  const auto bytes = std::as_bytes(std::span(values));
  return {bytes.begin(), bytes.end()};
}

/// Sorts the keys of `numbering` by the values that they stand for, and renumbers the voxels to match.
template <class Pixel>
std::vector<Pixel> sort_labels(const Numbering& numbering, bool falling, std::span<float> numbers) {
  const std::vector<std::uint64_t>& keys = numbering.keys();
  std::vector<Pixel> values(keys.size());
  std::ranges::transform(keys, values.begin(),
                         [](const std::uint64_t& key) { return pixel_at<Pixel>(&key); });
  std::vector<Pixel> sorted = values;
  std::sort(sorted.begin(), sorted.end());
  std::vector<float> ranks(keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const auto below = std::lower_bound(sorted.begin(), sorted.end(), values[i]) - sorted.begin();
    ranks[i] = static_cast<float>(falling ? std::ssize(keys) - 1 - below : below);
  }
  parallel_for(std::ssize(numbers), [&](std::int64_t begin, std::int64_t end) {
    for (float& number : numbers.subspan(begin, end - begin))
      number = ranks[static_cast<std::int32_t>(number)];
  });
  if (falling) std::ranges::reverse(sorted);
  return sorted;
}

/// Scaled values are floats, as in ITK, unless that would round whole numbers.
void scale_labels(const Storage& storage, std::vector<double> values, LoadedLabels& loaded) {
  for (double& value : values) value = value * storage.slope + storage.intercept;
  const bool wide = storage.type == PixelType::float64 || std::max(-values.front(), values.back()) > 1 << 24;
  loaded.pixel_type = wide ? PixelType::float64 : PixelType::float32;
  loaded.values = wide ? table_of(values) : table_of(std::vector<float>(values.begin(), values.end()));
}

template <class Pixel>
LoadedLabels load_labels(const std::filesystem::path& file, const Inspection& found) {
  const Storage& storage = found.storage;
  LoadedLabels loaded{std::make_shared<Image>(found.header.grid), storage.type};
  const std::span<float> ranks = loaded.ranks->voxels.span();
  Pixel zero{};
  if constexpr (std::is_floating_point_v<Pixel>)
    zero = static_cast<Pixel>(-storage.intercept / storage.slope);

  Numbering numbering;
  std::mutex turn;
  std::size_t not_finite = 0;
  read_chunks(storage, std::ssize(ranks), 1, [&](const Chunk& chunk) {
    const std::scoped_lock lock(turn);
    not_finite += number_chunk(chunk, zero, numbering, ranks.data());
    if (numbering.keys().size() > kMaxLabels) {
      refuse_input(file, "has more than {} different values, too many for a label image", kMaxLabels);
    }
  });
  const std::vector<Pixel> values = sort_labels<Pixel>(numbering, storage.slope < 0, ranks);
  if (storage.is_scaled()) {
    scale_labels(storage, {values.begin(), values.end()}, loaded);
  } else {
    loaded.values = table_of(values);
  }
  loaded.warnings = loading_warnings(file, found, not_finite);
  return loaded;
}

}  // namespace

std::optional<LoadedLabels> rank_labels(const std::byte* pixels, PixelType type, const Grid& grid) {
  return with_pixel_type(type, [&]<class Pixel>(Pixel zero) -> std::optional<LoadedLabels> {
    constexpr std::int64_t kRun = 1 << 20;
    const auto ranks = std::make_shared<Image>(grid);
    Numbering numbering;
    for (std::int64_t first = 0; first < grid.count(); first += kRun) {
      Chunk chunk{};
      chunk.bytes = pixels + first * sizeof(Pixel);
      chunk.first = first;
      chunk.count = std::min(kRun, grid.count() - first);
      number_chunk(chunk, zero, numbering, ranks->voxels.data());
      if (numbering.keys().size() > kMaxLabels) return std::nullopt;
    }
    return LoadedLabels{ranks, type, table_of(sort_labels<Pixel>(numbering, false, ranks->voxels.span()))};
  });
}

LoadedLabels read_labels(const std::filesystem::path& file, Frames4D frames, const ReadOptions& options) {
  const Inspection found = inspect_stacked(file, frames, options);
  if (found.header.channels != 1) {
    refuse_input(file, "has {} channels, but a label image has one; save it as grey values",
                 found.header.channels);
  }
  return within_memory(file, found, 1, [&] {
    return with_pixel_type(found.storage.type,
                           [&](auto zero) { return load_labels<decltype(zero)>(file, found); });
  });
}

}  // namespace voxwarp::io
