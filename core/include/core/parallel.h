// Threads. Every task runs with denormals flushed to zero: filtering a zero background makes many, and each
// costs a hundred cycles.
#pragma once

#include <cstdint>
#include <functional>

namespace voxwarp {

/// Runs `work` with at most `threads` threads at its disposal; 0 means one for each core.
void with_threads(int threads, const std::function<void()>& work);

/// The number of cores that this process may use.
int core_count();
/// The number of threads that the calling code may use.
int thread_count();

/// Calls `work(begin, end)` on ranges that cover [0, count), balancing the load. Where the ranges are cut
/// varies from run to run, so results must not depend on it.
void parallel_for(std::int64_t count, const std::function<void(std::int64_t, std::int64_t)>& work);

/// Calls `work(share)` for each share, giving a share to the same thread on every call where it can, so that
/// short loops that repeat find their data in that thread's cache.
void parallel_shares(int shares, const std::function<void(int)>& work);

}  // namespace voxwarp
