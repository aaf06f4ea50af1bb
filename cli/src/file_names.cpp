#include "file_names.h"

#include <strings.h>

#include "core/error.h"

namespace voxwarp::cli {
namespace {

/// Its header and its voxels are two files with one stem.
bool names_image_pair(const fs::path& file) {
  return ending_among(file, {"mhd", "nhdr", "hdr", "img"}).has_value();
}

}  // namespace

std::optional<std::string> ending_among(const fs::path& file, std::initializer_list<std::string> endings) {
  const std::string name = file.filename().string();
  for (const std::string& ending : endings) {
    if (name.size() > ending.size() &&
        strcasecmp(&name[name.size() - ending.size() - 1], ("." + ending).c_str()) == 0)
      return ending;
  }
  return std::nullopt;
}

bool names_field(const fs::path& file) {
  return names_image_pair(file) || ending_among(file, {"nii.gz", "nii", "nrrd", "mha"});
}

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code absent;
  return fs::equivalent(a, b, absent);
}

bool would_overwrite(const fs::path& output, const fs::path& input) {
  const bool may_share_voxels = names_image_pair(input) && names_image_pair(output) &&
                                is_same_file(input, fs::path(output).replace_extension(input.extension()));
  return is_same_file(input, output) || may_share_voxels;
}

void check_initial_survives(const std::vector<fs::path>& initial, const std::vector<fs::path>& outputs) {
  for (const fs::path& file : initial) {
    for (const fs::path& output : outputs) {
      if (is_same_file(file, output))
        throw InputError(file.string() +
                         ": -t0 needs this file, and the run would overwrite it; choose another -out");
    }
  }
}

}  // namespace voxwarp::cli
