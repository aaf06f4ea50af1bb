#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "files/pending_file.h"

namespace voxwarp::io {

enum class Compression { none, zlib, gzip };

/// Compresses bytes onto the end of a file, in parallel and in bounded memory. The file depends on neither
/// the thread count nor the sizes of the appended pieces.
class Deflater {
 public:
  Deflater(PendingFile& file, Compression compression);

  void append(std::span<const std::byte> bytes);
  void finish();

 private:
  void flush();

  PendingFile& file_;
  Compression compression_;
  std::vector<std::byte> waiting_;
  std::uint32_t adler_ = 1;
};

}  // namespace voxwarp::io
