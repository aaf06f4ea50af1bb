#include "results/input_record.h"

#include <fmt/core.h>

#include <fstream>

#include "contents.h"

namespace voxwarp::library {

// The hash is FNV-1a.
std::string fingerprint_of(const fs::path& file) {
  constexpr std::uintmax_t kPieces = 16;
  std::error_code irregular;
  const std::uintmax_t size = fs::file_size(file, irregular);
  if (irregular) return "";
  std::ifstream stream(file, std::ios::binary);
  std::uint64_t hash = 0xcbf29ce484222325;
  std::array<char, 1024> piece{};
  for (std::uintmax_t number = 0; number < kPieces; ++number) {
    stream.seekg(static_cast<std::streamoff>(size / kPieces * number));
    stream.read(piece.data(), piece.size());
    for (const char byte : std::span(piece.data(), stream.gcount()))
      hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  }
  return fmt::format("{}-{:016x}", size, hash);
}

InputRecord InputRecord::of(const ImageInput& image, int level) {
  const fs::path& file = image.file;
  ReadSettings reading = image.reading;
  reading.level = level;
  if (file.empty()) return {.reading = reading};
  // The name itself may be a link, whose target has no extension to tell its format by.
  std::error_code ignored;
  const fs::path whole = fs::absolute(file, ignored);
  return {fs::weakly_canonical(whole.parent_path(), ignored) / whole.filename(), fingerprint_of(file),
          reading};
}

fs::path InputRecord::relative_to(const fs::path& results) const {
  std::error_code ignored;
  return path.lexically_relative(fs::weakly_canonical(fs::absolute(results, ignored), ignored));
}

fs::path InputRecord::find(const fs::path& moved, const char* flag) const {
  if (path.empty())
    throw InputError(fmt::format("the run had an image in memory; give a file of it with {}", flag));
  bool changed = false;
  for (const fs::path& candidate : {path, moved}) {
    if (std::error_code absent; !fs::exists(candidate, absent)) continue;
    if (fingerprint_of(candidate) == fingerprint) return candidate;
    changed = true;
  }
  throw InputError(fmt::format("{}: this input {} since the run; give the image that was registered with {}",
                               path.string(), changed ? "has changed" : "has gone", flag));
}

}  // namespace voxwarp::library
