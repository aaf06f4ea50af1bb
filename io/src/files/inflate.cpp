#include "files/inflate.h"

#include <libdeflate.h>

#include <algorithm>
#include <array>
#include <memory>

#include "files/refuse.h"
#include "files/zlib_inflater.h"

namespace voxwarp::io {
namespace {

bool is_gzip(std::span<const std::byte> bytes) {
  return bytes.size() >= 2 && bytes[0] == std::byte{0x1f} && bytes[1] == std::byte{0x8b};
}

/// Twice as fast as zlib, but it cannot drop surplus data or tell a truncated stream from a corrupt one.
bool inflate_quickly(std::span<const std::byte> packed, std::span<std::byte> plain) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!decompressor) return false;
  const auto decompress = is_gzip(packed) ? libdeflate_gzip_decompress_ex : libdeflate_zlib_decompress_ex;
  while (!plain.empty()) {
    std::size_t taken = 0;
    std::size_t made = 0;
    if (decompress(decompressor.get(), packed.data(), packed.size(), plain.data(), plain.size(), &taken,
                   &made) != LIBDEFLATE_SUCCESS) {
      return false;
    }
    packed = packed.subspan(taken);
    plain = plain.subspan(made);
  }
  return true;
}

void inflate_carefully(const std::filesystem::path& file, std::span<const std::byte> packed,
                       std::span<std::byte> plain, bool to_checksum,
                       int framing = ZlibInflater::kZlibOrGzip) {
  constexpr std::size_t kMostPerCall = 1 << 30;  // zlib counts in 32 bits.
  ZlibInflater inflater(framing);
  z_stream& stream = inflater.stream;
  std::array<std::byte, 1 << 14> surplus;
  while (to_checksum || !plain.empty()) {
    const std::span<std::byte> target = plain.empty() ? std::span<std::byte>(surplus) : plain;
    const auto offered = static_cast<uInt>(std::min(packed.size(), kMostPerCall));
    const auto room = static_cast<uInt>(std::min(target.size(), kMostPerCall));
    stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
    stream.avail_in = offered;
    stream.next_out = reinterpret_cast<Bytef*>(target.data());
    stream.avail_out = room;
    const int status = inflate(&stream, Z_NO_FLUSH);
    packed = packed.subspan(offered - stream.avail_in);
    if (!plain.empty()) plain = plain.subspan(room - stream.avail_out);

    if (status == Z_STREAM_END && plain.empty()) return;
    if (status == Z_STREAM_END && is_gzip(packed)) {
      inflateReset(&stream);
    } else if (status == Z_STREAM_END || status == Z_BUF_ERROR) {
      refuse_input(file, "is truncated: its compressed data end too soon");
    } else if (status != Z_OK) {
      refuse_input(file, "is corrupt: its compressed data are damaged ({})",
                   stream.msg != nullptr ? stream.msg : zError(status));
    }
  }
}

}  // namespace

void inflate_whole(const std::filesystem::path& file, std::span<const std::byte> packed,
                   std::span<std::byte> plain) {
  if (!inflate_quickly(packed, plain)) inflate_carefully(file, packed, plain, true);
}

void check_deflate_stream(const InputFile& file, std::int64_t offset) {
  const std::string packed = file.text(offset, file.size());
  inflate_carefully(file.path(), std::as_bytes(std::span(packed)), {}, true, ZlibInflater::kBareDeflate);
}

bool starts_as_gzip(const InputFile& file) {
  const std::string start = file.text(0, 2);
  return is_gzip(std::as_bytes(std::span(start)));
}

std::string inflated_start(const InputFile& file, std::size_t count) {
  constexpr std::int64_t kEnoughPackedBytes = 1 << 17;  // A gzip header may carry 64 KiB of extras.
  const std::string packed = file.text(0, kEnoughPackedBytes);
  std::string plain(count, '\0');
  inflate_carefully(file.path(), std::as_bytes(std::span(packed)), std::as_writable_bytes(std::span(plain)),
                    false);
  return plain;
}

}  // namespace voxwarp::io
