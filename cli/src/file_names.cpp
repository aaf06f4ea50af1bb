#include "file_names.h"

#include <algorithm>
#include <cctype>

namespace voxwarp::cli {
namespace {

/// Its header and its voxels are two files with one stem.
bool names_image_pair(const fs::path& file) { return ends_in_any(file, {".mhd", ".nhdr", ".hdr", ".img"}); }

}  // namespace

bool ends_in_any(const fs::path& file, std::initializer_list<std::string_view> endings) {
  std::string name = file.filename().string();
  for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return std::any_of(endings.begin(), endings.end(),
                     [&](std::string_view ending) { return name.ends_with(ending); });
}

bool names_field(const fs::path& file) {
  return names_image_pair(file) || ends_in_any(file, {".nii.gz", ".nii", ".nrrd", ".mha"});
}

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code absent;
  return fs::equivalent(a, b, absent);
}

bool would_overwrite(const fs::path& output, const fs::path& input) {
  if (names_image_pair(input) && names_image_pair(output))
    return is_same_file(input, fs::path(output).replace_extension(input.extension()));
  return is_same_file(input, output);
}

}  // namespace voxwarp::cli
