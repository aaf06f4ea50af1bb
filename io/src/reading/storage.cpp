#include "reading/storage.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/geometry.h"
#include "core/host_array.h"
#include "core/parallel.h"
#include "core/platform/file.h"
#include "core/platform/memory.h"
#include "core/text.h"
#include "files/inflate.h"
#include "files/refuse.h"

namespace voxwarp::io {
namespace {

/// Small enough to stay in the second-level cache between reading and converting.
constexpr std::int64_t kChunkValues = 1 << 15;
/// A task fills a whole huge page, so that threads do not wait for each other's page faults.
constexpr std::int64_t kTaskChunks = 16;
/// Deflate needs at least two bits for a run of 258 bytes.
constexpr std::int64_t kBestDeflateRatio = 1032;

std::int64_t bytes_of(const Storage& storage, std::int64_t count) {
  return count * static_cast<std::int64_t>(size_of(storage.type));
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

/// The fewest bytes that could hold `count` values.
std::int64_t least_bytes(const Storage& storage, std::int64_t count) {
  switch (storage.encoding) {
    case Encoding::raw: return bytes_of(storage, count);
    case Encoding::text: return 2 * count - 1;
    case Encoding::hex: return 2 * bytes_of(storage, count);
    default: break;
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

/// A run of the image's values, and who takes them.
struct Share {
  std::int64_t first;
  std::int64_t count;
  int unit;
  const std::function<void(const Chunk&)>& take;
};

/// `fetch(offset, scratch)` gives the bytes of a chunk, and may use `scratch`, which is as long as they are.
template <class Fetch>
void pass_chunks(const Storage& storage, const Share& share, const Fetch& fetch) {
  const std::int64_t step = divide_up(kChunkValues, share.unit) * share.unit;
  parallel_for(divide_up(share.count, kTaskChunks * step), [&](std::int64_t begin, std::int64_t end) {
    HostArray<std::byte> scratch(bytes_of(storage, step));
    const std::int64_t stop = std::min(end * kTaskChunks * step, share.count);
    for (std::int64_t first = begin * kTaskChunks * step; first < stop; first += step) {
      const std::int64_t count = std::min(step, stop - first);
      const std::span<std::byte> bytes =
          fetch(bytes_of(storage, first), scratch.span().first(bytes_of(storage, count)));
      if (storage.swapped && storage.encoding != Encoding::text) swap_bytes(storage.type, bytes);
      share.take({share.first + first, count, bytes.data()});
    }
  });
}

/// Whole numbers keep every digit; others are truncated and saturated to suit the type.
template <class Pixel>
bool parse_pixel(std::string_view word, std::byte* bytes) {
  Pixel pixel{};
  const auto [end, error] = std::from_chars(word.begin(), word.end(), pixel);
  if (error != std::errc() || end != word.end()) {
    using Limits = std::numeric_limits<Pixel>;
    const std::optional<double> number = to_number(word);
    if (!number || (Limits::is_integer && std::isnan(*number))) return false;
    pixel = Limits::is_integer && *number >= static_cast<double>(Limits::max()) ? Limits::max()
            : Limits::is_integer && *number <= static_cast<double>(Limits::lowest())
                ? Limits::lowest()
                : static_cast<Pixel>(*number);
  }
  std::memcpy(bytes, &pixel, sizeof pixel);
  return true;
}

void parse_text(PixelType type, const InputFile& file, std::int64_t offset, std::span<std::byte> pixels) {
  const std::string text = file.text(offset, file.size());
  const auto parse = with_pixel_type(type, [](auto zero) { return &parse_pixel<decltype(zero)>; });
  const std::size_t count = pixels.size() / size_of(type);
  std::string_view rest = text;
  for (std::size_t i = 0; i < count; ++i) {
    const std::string_view word = take_word(rest);
    if (word.empty()) refuse_input(file.path(), "is truncated: it has fewer than {} numbers", count);
    if (!parse(word, &pixels[i * size_of(type)]))
      refuse_input(file.path(), "is corrupt: voxel {} is not a number", i);
  }
}

void parse_hex(const InputFile& file, std::int64_t offset, std::span<std::byte> bytes) {
  std::string digits = file.text(offset, file.size());
  std::erase_if(digits, [](char c) { return c == ' ' || is_control(c); });
  if (digits.size() < 2 * bytes.size()) refuse_input(file.path(), "is truncated: it has too few digits");
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    std::uint8_t value = 0;
    if (std::from_chars(&digits[2 * i], &digits[2 * i + 2], value, 16).ptr != &digits[2 * i + 2])
      refuse_input(file.path(), "is corrupt: byte {} of its voxels is not hexadecimal", i);
    bytes[i] = std::byte{value};
  }
}

/// For the encodings that `unpack` must undo in one go.
template <class Memory, class Unpack>
void pass_unpacked(const Storage& storage, const Share& share, const Unpack& unpack) {
  Memory plain(storage.inflated_offset + bytes_of(storage, share.count));
  unpack(plain.span());
  pass_chunks(storage, share, [&](std::int64_t offset, std::span<std::byte> scratch) {
    return plain.span().subspan(storage.inflated_offset + offset, scratch.size());
  });
}

void pass_file(const Storage& storage, const InputFile& file, const Share& share) {
  const std::int64_t start = checked_offset(storage, file, share.count);
  if (storage.encoding == Encoding::raw) {
    return pass_chunks(storage, share, [&](std::int64_t offset, std::span<std::byte> scratch) {
      file.read(start + offset, scratch);
      return scratch;
    });
  }
  pass_unpacked<HostArray<std::byte>>(storage, share, [&](std::span<std::byte> plain) {
    if (storage.encoding == Encoding::hex) return parse_hex(file, start, plain);
    if (storage.encoding == Encoding::text) return parse_text(storage.type, file, start, plain);
    HostArray<std::byte> packed(file.size() - start);
    file.read(start, packed.span());
    inflate_whole(file.path(), packed.span(), plain);
  });
}

}  // namespace

void check_length(const Storage& storage, std::int64_t count) {
  if (storage.encoding == Encoding::library) return;
  for (const auto& path : storage.files)
    checked_offset(storage, InputFile(path), count / std::ssize(storage.files));
}

void read_chunks(const Storage& storage, std::int64_t count, int unit,
                 const std::function<void(const Chunk&)>& take) {
  if (storage.sandboxed) return pass_unpacked<SharedMemory>(storage, {0, count, unit, take}, storage.decode);
  if (storage.encoding == Encoding::library)
    return pass_unpacked<HostArray<std::byte>>(storage, {0, count, unit, take}, storage.decode);
  const std::int64_t each = count / std::ssize(storage.files);
  for (std::int64_t i = 0; i < std::ssize(storage.files); ++i) {
    pass_file(storage, InputFile(storage.files[i]), {i * each, each, unit, take});
  }
}

void read_stored(const Storage& storage, std::span<std::byte> pixels) {
  if (storage.encoding == Encoding::library && !storage.sandboxed) return storage.decode(pixels);
  read_chunks(storage, std::ssize(pixels) / bytes_of(storage, 1), 1, [&](const Chunk& chunk) {
    std::memcpy(&pixels[bytes_of(storage, chunk.first)], chunk.bytes, bytes_of(storage, chunk.count));
  });
}

std::size_t to_scaled_float(const Storage& storage, const std::byte* bytes, std::span<float> values) {
  const std::size_t not_finite = to_float(storage.type, bytes, values);
  if (!storage.is_scaled()) return not_finite;
  if (not_finite == 0) return rescale(storage, values);
  // The zeros that stand for NaN must not take the intercept.
  std::size_t total = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::span<float> value = values.subspan(i, 1);
    total +=
        to_float(storage.type, bytes + i * size_of(storage.type), value) != 0 ? 1 : rescale(storage, value);
  }
  return total;
}

void swap_bytes(PixelType type, std::span<std::byte> pixels) {
  with_pixel_type(type, [&](auto zero) {
    for (auto at = pixels.begin(); at != pixels.end(); at += sizeof zero) std::reverse(at, at + sizeof zero);
  });
}

}  // namespace voxwarp::io
