// For decoders that abort on damaged files, as GDCM's do.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

namespace voxwarp::io {

/// Calls `work(item, memory)` for each of `count` items in silent child processes, one for each thread, and
/// copies what they made into `result`. An InputError passes through. Returns the item at which a child died,
/// if one did.
std::optional<std::int64_t> run_isolated(std::int64_t count, std::span<std::byte> result,
                                         const std::function<void(std::int64_t, std::span<std::byte>)>& work);

}  // namespace voxwarp::io
