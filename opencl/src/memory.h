// Device memory. What operations leave of the budget holds spares: buffers that were released, for reuse, and
// mirrors of the host's images and fields. The queue runs in order, so reuse never has to wait.
#pragma once

#include <list>

#include "queue.h"

namespace voxwarp::opencl {

/// The use of some device memory. Copies share it.
class Buffer {
 public:
  const cl::Buffer& handle() const { return *handle_; }
  std::int64_t bytes() const { return bytes_; }

 private:
  friend class Memory;
  Buffer(std::shared_ptr<const cl::Buffer> handle, std::int64_t bytes)
      : handle_(std::move(handle)), bytes_(bytes) {}

  std::shared_ptr<const cl::Buffer> handle_;
  std::int64_t bytes_;
};

class Memory {
 public:
  Memory(Queue& queue, const DeviceInfo& info, DeviceCounts& counts)
      : queue_(queue),
        counts_(counts),
        unified_(info.limits.unified_memory),
        on_host_(unified_ && info.kind == DeviceKind::cpu),
        largest_(info.limits.buffer_limit()),
        budget_(info.limits.budget()),
        unplanned_(budget_) {}

  /// With any contents.
  Buffer take(std::int64_t bytes);
  /// A buffer that the operation's plan does not count, if there is room for one.
  std::optional<Buffer> take_unplanned(std::int64_t bytes);
  /// For a device that shares the host's memory: a buffer over memory that `owner` keeps, only to be read.
  Buffer lend(const void* host, std::int64_t bytes, std::shared_ptr<const void> owner);

  /// Notes that `buffer` holds what `source` does. Neither may change from now on.
  void remember(const std::shared_ptr<const void>& source, const Buffer& buffer);
  /// The buffer that was remembered, unless it has been put to other use.
  std::optional<Buffer> mirror_of(const void* source, bool planned = true);
  void forget(const void* source);

  // As in DeviceBackend.
  void allow(std::int64_t planned, std::int64_t budget);
  bool give_up_spares();
  void trim_spares(std::int64_t bytes);

 private:
  struct Block {
    bool is_idle() const { return use.expired(); }
    bool is_mirror() const { return !source.expired(); }

    std::shared_ptr<void> pages;  ///< Of the host, if the buffer lies over them.
    cl::Buffer buffer;
    std::int64_t capacity = 0;
    std::int64_t bytes = 0;    ///< As last asked for.
    std::int64_t counted = 0;  ///< Among the live bytes.
    std::weak_ptr<const cl::Buffer> use;
    std::weak_ptr<const void> source;
  };
  using Blocks = std::list<Block>;

  Buffer take(std::int64_t bytes, bool planned);
  cl::Buffer allocate(std::int64_t bytes, std::int64_t counted, cl_mem_flags access, const void* host);
  Block new_block(std::int64_t capacity, std::int64_t counted);
  Buffer start_use(Blocks::iterator block, std::int64_t bytes, bool planned);
  void count(std::int64_t bytes);
  /// Frees idle blocks until no more than this is held, or none is left.
  void free_down_to(std::int64_t bytes);
  std::int64_t held() const;
  /// How much more can be tied up beyond what the plan counts.
  std::int64_t room() const;

  Queue& queue_;
  DeviceCounts& counts_;
  bool unified_, on_host_;
  std::int64_t largest_, budget_;
  std::int64_t unplanned_;  ///< What the plan leaves of the budget.
  std::int64_t lent_ = 0;
  bool keeps_spares_ = true;
  Blocks blocks_;  ///< The last to be used come last.
};

}  // namespace voxwarp::opencl
