#pragma once

#include <zlib.h>

#include <new>

namespace voxwarp::io {

/// Owns the state of zlib's inflate().
struct ZlibInflater {
  static constexpr int kBareDeflate = -MAX_WBITS;
  static constexpr int kZlibOrGzip = MAX_WBITS + 32;

  explicit ZlibInflater(int framing) {
    if (inflateInit2(&stream, framing) != Z_OK) throw std::bad_alloc();
  }
  ZlibInflater(const ZlibInflater&) = delete;
  ZlibInflater& operator=(const ZlibInflater&) = delete;
  ~ZlibInflater() { inflateEnd(&stream); }

  z_stream stream{};
};

}  // namespace voxwarp::io
