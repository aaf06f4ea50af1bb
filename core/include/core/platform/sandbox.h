// Child processes for parsers that trust their input. One wrong byte can make GDCM, HDF5 or ITK abort, loop
// for ever or ask for all memory.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace voxwarp::platform {

/// The most that one item should read and produce. Its processor time and memory are limited in generous
/// proportion.
struct SandboxSizes {
  std::int64_t input_bytes = 0;
  std::int64_t output_bytes = 0;
};

struct SandboxResult {
  std::vector<std::string> replies;        ///< One for each item, unless there is a fatal one.
  std::optional<std::int64_t> fatal_item;  ///< The first at which a child crashed or passed a limit.
};

/// Calls `work(item)` for each of `count` items in silent child processes, one for each thread. An InputError
/// passes through. Large results belong in SharedMemory.
SandboxResult run_sandboxed(std::int64_t count, const SandboxSizes& sizes,
                            const std::function<std::string(std::int64_t)>& work);

}  // namespace voxwarp::platform
