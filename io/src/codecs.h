// PNG and JPEG, straight through libpng and libjpeg. ITK 5.2's classes for them crash on damaged files and on
// a full disk, because they jump back into a function that has returned. Spacing and values are as ITK has
// them.
#pragma once

#include <array>
#include <csetjmp>
#include <cstddef>
#include <span>
#include <string>

#include "files/input_file.h"
#include "stated_header.h"

namespace voxwarp::io {

/// These fill `pixels`, or read only the header if it is empty. Failures are InputError.
StatedHeader decode_png(const InputFile& file, std::span<std::byte> pixels);
StatedHeader decode_jpeg(const InputFile& file, std::span<std::byte> pixels);

/// These return the bytes of a 2D image's file. Failures are OutputError, and name `file`.
std::string encode_png(const std::filesystem::path& file, const StatedHeader& header,
                       const std::byte* pixels);
std::string encode_jpeg(const std::filesystem::path& file, const StatedHeader& header,
                        const std::byte* pixels);

/// The spacing in x and y that a JPEG file holds in place of the one given.
std::array<double, 2> jpeg_spacing(double x, double y);

/// Runs `calls`, and returns false if the library reports an error by jumping to `escape`. Nothing that needs
/// destruction may be created within `calls`.
template <class Calls>
bool survives(std::jmp_buf& escape, const Calls& calls) {
  if (setjmp(escape) != 0) return false;  // NOLINT(cert-err52-cpp)
  calls();
  return true;
}

}  // namespace voxwarp::io
