// The picture libraries fill in, skip or print complaints about what is missing from a file, so its structure
// is walked first.
#include <libdeflate.h>

#include "inspect.h"
#include "itk_io.h"
#include "refuse.h"
#include "tiff_structure.h"

namespace voxwarp::io {
namespace {

std::size_t big_endian(std::string_view bytes) {
  std::size_t value = 0;
  for (const char byte : bytes) value = value << 8 | static_cast<unsigned char>(byte);
  return value;
}

/// The file's bytes after `signature`.
std::string body_of(const InputFile& file, std::string_view signature, Format format) {
  if (!signature.starts_with(file.text(0, std::ssize(signature)))) {
    refuse_input(file.path(), "is not a {} file", name_of(format));
  }
  return file.text(std::ssize(signature), file.size());
}

/// A chunk is a length, a name, data, and a checksum of the name and data.
void check_png(const InputFile& file) {
  constexpr std::size_t kFrame = 12;
  const std::string body = body_of(file, "\x89PNG\r\n\x1a\n", Format::png);
  for (std::string_view rest = body; rest.size() >= kFrame;) {
    const std::size_t length = big_endian(rest.substr(0, 4));
    if (rest.size() < kFrame + length) break;
    if (libdeflate_crc32(0, &rest[4], 4 + length) != big_endian(rest.substr(8 + length, 4))) {
      refuse_input(file.path(), "is corrupt: a checksum is wrong");
    }
    if (rest.substr(4, 4) == "IEND") return;
    rest.remove_prefix(kFrame + length);
  }
  refuse_input(file.path(), "is truncated: it ends before its last chunk");
}

/// Segments are skipped by their length, because a thumbnail within one has an end marker of its own.
void check_jpeg(const InputFile& file) {
  constexpr std::size_t kFirstSegment = 0xc0, kFirstRestart = 0xd0, kEndOfImage = 0xd9, kFill = 0xff;
  const std::string body = body_of(file, "\xff\xd8", Format::jpeg);
  const std::string_view bytes = body;
  for (std::size_t at = bytes.find('\xff'); at < bytes.size(); at = bytes.find('\xff', at + 1)) {
    const std::size_t marker = big_endian(bytes.substr(at + 1, 1));
    if (marker == kEndOfImage) return;
    const bool has_length =
        marker >= kFirstSegment && marker != kFill && (marker < kFirstRestart || marker > kEndOfImage);
    if (has_length) at += 1 + big_endian(bytes.substr(at + 2, 2));
  }
  refuse_input(file.path(), "is truncated: it ends before its end marker");
}

}  // namespace

Inspection inspect_picture(const InputFile& file, Format format) {
  if (format == Format::png) check_png(file);
  if (format == Format::jpeg) check_jpeg(file);
  if (format == Format::tiff) check_tiff(file);
  return {checked_header(file.path(), itk_read_header(file.path(), format))};
}

}  // namespace voxwarp::io
