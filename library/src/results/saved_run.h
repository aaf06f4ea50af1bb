// What an earlier run left in a folder of results.
#pragma once

#include "contents.h"

namespace voxwarp::library {

constexpr const char* kSummaryName = "summary.json";
constexpr const char* kPageName = "report.html";
constexpr const char* kInverseStem = "InverseTransformParameters";

/// What a summary says of its folder.
struct SavedSummary {
  /// A file that is absent, or is no summary, gives one that says nothing.
  static SavedSummary read(const fs::path& file);

  bool is_of_registration = false;
  std::vector<std::string> files;  ///< Plain names, which cannot lead out of the folder.
  std::string transform;           ///< The name of the last transform file, if it has one.
};

/// TransformParameters.N, if it exists.
std::optional<fs::path> numbered_file(const fs::path& folder, std::size_t number);

/// The end of the chain that was written last. Adds a warning if the folder also holds another run's stages.
/// Throws InputError if it has no chain, or if it is unclear which run is the later.
fs::path last_file_of_folder(const fs::path& folder, Warnings& warnings);

}  // namespace voxwarp::library
