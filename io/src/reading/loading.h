// What the readers of voxels share.
#pragma once

#include <unistd.h>

#include <new>

#include "reading/inspect.h"
#include "refuse.h"

namespace voxwarp::io {

/// Calls `load`, which keeps `floats` numbers for each voxel, unless memory is too short for that.
template <class Load>
auto within_memory(const std::filesystem::path& file, const Inspection& found, int floats, const Load& load) {
  const std::int64_t kept = found.header.grid.count() * floats * std::int64_t{sizeof(float)};
  const std::int64_t passing = found.storage.encoding == Encoding::raw ? 0 : image_bytes(found.header);
  const double needed_gb = static_cast<double>(kept + passing) / 1e9;
  // Linux grants more memory than it has, and kills the process that uses it.
  const double present_gb = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)) / 1e9;
  if (needed_gb > present_gb) {
    refuse_input(file, "needs {:.1f} GB of memory to load, and this machine has {:.1f} GB", needed_gb,
                 present_gb);
  }
  try {
    return load();
  } catch (const std::bad_alloc&) {
    refuse_input(file, "needs {:.1f} GB of memory to load, which is not available", needed_gb);
  }
}

/// The header's warnings, and one for the values that were not finite.
inline std::vector<std::string> loading_warnings(const std::filesystem::path& file, const Inspection& found,
                                                 std::size_t not_finite) {
  std::vector<std::string> warnings = found.warnings;
  if (not_finite > 0) {
    warnings.push_back(about(file, "{} NaN or infinite {}{} set to 0", not_finite,
                             found.header.channels == 1 ? "voxel" : "value",
                             not_finite == 1 ? " was" : "s were"));
  }
  return warnings;
}

}  // namespace voxwarp::io
