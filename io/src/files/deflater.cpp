// libdeflate is several times as fast as zlib, but makes only complete streams, so each piece is compressed
// alone. A gzip file may be a series of streams. A zlib file may not, so there the pieces are spliced into
// one. That needs each to be decoded again, and still takes a quarter less time than zlib's Z_SYNC_FLUSH.
#include "files/deflater.h"

#include <libdeflate.h>

#include <algorithm>
#include <array>
#include <memory>
#include <stdexcept>

#include "core/geometry.h"
#include "core/parallel.h"
#include "files/zlib_inflater.h"

namespace voxwarp::io {
namespace {

using Bytes = std::vector<std::uint8_t>;

constexpr int kLevel = 1;
constexpr std::size_t kPieceBytes = 256 << 10;
constexpr std::size_t kBatchBytes = 32 * kPieceBytes;

/// Lets another deflate stream follow this one: unmarks its last block, and adds an empty stored block to
/// reach a byte boundary (RFC 1951, 3.2.3 and 3.2.4). Only decoding finds where blocks begin and end.
void leave_open(Bytes& packed) {
  constexpr int kSpareBits = 7, kInLastBlock = 64, kAtBlockEnd = 128;  // Of z_stream::data_type.
  ZlibInflater inflater(ZlibInflater::kBareDeflate);
  z_stream& stream = inflater.stream;
  stream.next_in = packed.data();
  stream.avail_in = static_cast<uInt>(packed.size());
  Bytes discarded(kPieceBytes + 1);
  stream.next_out = discarded.data();
  stream.avail_out = static_cast<uInt>(discarded.size());
  std::size_t start_bit = 0;
  std::size_t end_bit = 0;
  do {
    if (inflate(&stream, Z_BLOCK) != Z_OK || (stream.data_type & kAtBlockEnd) == 0) {
      throw std::logic_error("zlib cannot decode what libdeflate encoded");
    }
    start_bit = end_bit;
    end_bit = stream.total_in * 8 - (stream.data_type & kSpareBits);
  } while ((stream.data_type & kInLastBlock) == 0);

  packed[start_bit / 8] &= ~(1U << start_bit % 8);
  packed.resize((end_bit + 3 + 7) / 8);  // The stored block's three header bits are zeros, as padding is.
  packed.insert(packed.end(), {0x00, 0x00, 0xff, 0xff});
}

using Compressor = std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)>;

Compressor compressor_of(int level) {
  Compressor compressor(libdeflate_alloc_compressor(level), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  return compressor;
}

/// Floats whose last digits are all in use, such as a field's, shrink by less than a fifth and take the
/// longest. Short runs from all over a piece tell whether it is of that kind.
bool is_worth_packing(std::span<const std::byte> piece, libdeflate_compressor* compressor) {
  constexpr std::size_t kRuns = 31, kRunBytes = 256, kSampleBytes = kRuns * kRunBytes;
  if (piece.size() < 8 * kSampleBytes) return true;
  std::array<std::byte, kSampleBytes> sample;
  for (std::size_t run = 0; run < kRuns; ++run)
    std::copy_n(&piece[piece.size() / kRuns * run / 8 * 8], kRunBytes, &sample[run * kRunBytes]);
  std::array<std::byte, kSampleBytes * 4 / 5> packed;
  return libdeflate_deflate_compress(compressor, sample.data(), sample.size(), packed.data(), packed.size()) >
         0;
}

Bytes compress_piece(std::span<const std::byte> piece, Compression compression) {
  Compressor compressor = compressor_of(kLevel);
  if (!is_worth_packing(piece, compressor.get())) compressor = compressor_of(0);
  const auto compress =
      compression == Compression::gzip ? libdeflate_gzip_compress : libdeflate_deflate_compress;
  Bytes packed(libdeflate_gzip_compress_bound(compressor.get(), piece.size()));
  packed.resize(compress(compressor.get(), piece.data(), piece.size(), packed.data(), packed.size()));
  if (compression == Compression::zlib) leave_open(packed);
  return packed;
}

}  // namespace

Deflater::Deflater(PendingFile& file, Compression compression) : file_(file), compression_(compression) {
  constexpr std::array<std::uint8_t, 2> kZlibHeader{0x78, 0x01};
  if (compression_ == Compression::zlib) file_.append(std::as_bytes(std::span(kZlibHeader)));
  waiting_.reserve(kBatchBytes);
}

void Deflater::append(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const auto taken = bytes.first(std::min(bytes.size(), kBatchBytes - waiting_.size()));
    waiting_.insert(waiting_.end(), taken.begin(), taken.end());
    bytes = bytes.subspan(taken.size());
    if (waiting_.size() == kBatchBytes) flush();
  }
}

void Deflater::finish() {
  flush();
  if (compression_ != Compression::zlib) return;
  Bytes trailer{0x01, 0x00, 0x00, 0xff, 0xff};  // An empty last block.
  for (int shift = 24; shift >= 0; shift -= 8) trailer.push_back(static_cast<std::uint8_t>(adler_ >> shift));
  file_.append(std::as_bytes(std::span(trailer)));
}

void Deflater::flush() {
  std::vector<Bytes> pieces(divide_up(std::ssize(waiting_), kPieceBytes));
  parallel_for(std::ssize(pieces), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      const auto rest = std::span(waiting_).subspan(i * kPieceBytes);
      pieces[i] = compress_piece(rest.first(std::min(rest.size(), kPieceBytes)), compression_);
    }
  });
  for (const Bytes& piece : pieces) file_.append(std::as_bytes(std::span(piece)));
  if (compression_ == Compression::zlib)
    adler_ = libdeflate_adler32(adler_, waiting_.data(), waiting_.size());
  waiting_.clear();
}

}  // namespace voxwarp::io
