#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace voxwarp::io {

/// Writes under a temporary name, then renames. Throws OutputError.
void write_text(const std::filesystem::path& file, std::string_view text);

/// Throws the OutputError that starting to write this file would. It leaves nothing behind.
void check_creatable(const std::filesystem::path& file);

struct TextFile {
  std::filesystem::path file;
  std::string text;
};

/// For files that refer to each other: none is renamed until all have been written.
void write_texts(std::span<const TextFile> files);

}  // namespace voxwarp::io
