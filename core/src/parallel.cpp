#include "core/parallel.h"

#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <atomic>

#include "core/platform/fork.h"

#ifdef __SSE__
#include <xmmintrin.h>
#endif

#ifdef VOXWARP_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#endif

namespace voxwarp {
namespace {

/// Tells ThreadSanitizer that tasks start after their loop does, and end before it. It cannot see that inside
/// TBB, and is therefore not let into this file.
class Ordering {
 public:
  Ordering() { release(started_); }
  ~Ordering() { acquire(ended_); }

  template <class Task>
  void run(Task task) {
    acquire(started_);
    try {
      task();
    } catch (...) {
      release(ended_);
      throw;
    }
    release(ended_);
  }

 private:
#ifdef VOXWARP_THREAD_SANITIZER
  static void acquire(char& mark) { __tsan_acquire(&mark); }
  static void release(char& mark) { __tsan_release(&mark); }
#else
  static void acquire(char& /*mark*/) {}
  static void release(char& /*mark*/) {}
#endif

  char started_ = 0, ended_ = 0;
};

class FlushDenormals {
#ifdef __SSE__
 public:
  FlushDenormals() { _mm_setcsr(saved_ | kFlushToZero | kDenormalsAreZero); }
  ~FlushDenormals() { _mm_setcsr(saved_); }

 private:
  static constexpr unsigned kFlushToZero = 0x8000;
  static constexpr unsigned kDenormalsAreZero = 0x40;
  unsigned saved_ = _mm_getcsr();
#elif defined(__aarch64__)
 public:
  FlushDenormals() {
    asm volatile("mrs %0, fpcr" : "=r"(saved_));
    set(saved_ | kFlushToZero);
  }
  ~FlushDenormals() { set(saved_); }

 private:
  static void set(std::uint64_t control) { asm volatile("msr fpcr, %0" : : "r"(control)); }

  static constexpr std::uint64_t kFlushToZero = 1 << 24;  // On Arm, this covers inputs as well.
  std::uint64_t saved_ = 0;
#endif
};

// NOLINTNEXTLINE(*-non-const-global-variables): a handler has nowhere else to write.
std::atomic<bool> pool_used = false, pool_lost = false;
[[maybe_unused]] const bool kForkHandler = platform::call_after_fork([] { pool_lost = pool_used.load(); });

/// A forked process has none of its parent's threads, and their locks may stay shut for ever. So if the
/// parent had used TBB, the child must not.
bool may_use_pool() {
  if (!pool_used) pool_used = true;
  return !pool_lost;
}

}  // namespace

void with_threads(int threads, const std::function<void()>& work) {
  if (!may_use_pool()) return work();
  tbb::task_arena(threads > 0 ? threads : tbb::task_arena::automatic).execute(work);
}

int core_count() { return may_use_pool() ? tbb::info::default_concurrency() : 1; }
int thread_count() { return may_use_pool() ? tbb::this_task_arena::max_concurrency() : 1; }

void parallel_for(std::int64_t count, const std::function<void(std::int64_t, std::int64_t)>& work) {
  Ordering ordering;
  const auto flushed = [&](const auto& range) {
    [[maybe_unused]] const FlushDenormals flush;
    ordering.run([&] { work(range.begin(), range.end()); });
  };
  const tbb::blocked_range<std::int64_t> all(0, count);
  if (may_use_pool()) {
    tbb::parallel_for(all, flushed);
  } else if (count > 0) {
    flushed(all);
  }
}

void parallel_shares(int shares, const std::function<void(int)>& work) {
  Ordering ordering;
  const auto flushed = [&](int share) {
    [[maybe_unused]] const FlushDenormals flush;
    ordering.run([&] { work(share); });
  };
  if (shares == 1 || !may_use_pool()) {
    for (int share = 0; share < shares; ++share) flushed(share);
  } else {
    tbb::parallel_for(0, shares, flushed, tbb::static_partitioner());
  }
}

}  // namespace voxwarp
