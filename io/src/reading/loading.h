// What the readers of voxels share.
#pragma once

#include <atomic>
#include <new>

#include "core/platform/memory.h"
#include "files/refuse.h"
#include "reading/inspect.h"

namespace voxwarp::io {

/// Calls `load`, which keeps `floats` numbers for each voxel, unless memory is too short for that.
template <class Load>
auto within_memory(const std::filesystem::path& file, const Inspection& found, int floats, const Load& load) {
  const std::int64_t kept = found.header.grid.count() * floats * std::int64_t{sizeof(float)};
  const std::int64_t passing = found.storage.encoding == Encoding::raw ? 0 : image_bytes(found.header);
  const double needed_gb = static_cast<double>(kept + passing) / 1e9;
  // Linux grants more memory than it has, and kills the process that uses it.
  const double present_gb = static_cast<double>(host_memory()) / 1e9;
  if (needed_gb > present_gb) {
    refuse_input(file, "needs {:.1f} GB of memory to load, and {:.1f} GB is available", needed_gb,
                 present_gb);
  }
  try {
    return load();
  } catch (const std::bad_alloc&) {
    refuse_input(file, "needs {:.1f} GB of memory to load, which is not available", needed_gb);
  }
}

/// Passes chunks of values to `take(first, values)`, and returns how many were not finite. Channels that lie
/// side by side stay in one chunk.
template <class Take>
std::size_t load_chunks(const Inspection& found, const Take& take) {
  std::atomic<std::size_t> not_finite = 0;
  const int channels = found.header.channels;
  read_chunks(found.storage, found.header.grid.count() * channels, channels, [&](const Chunk& chunk) {
    std::vector<float> values(chunk.count);
    not_finite += to_scaled_float(found.storage, chunk.bytes, values);
    take(chunk.first, values);
  });
  return not_finite;
}

/// channel_structure() of an image whose frames are counted among its planes.
std::vector<double> structure_of(const Inspection& found);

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
