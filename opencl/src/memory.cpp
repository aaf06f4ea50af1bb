#include "memory.h"

#include <bit>

#include "core/footprint.h"
#include "core/platform/memory.h"

namespace voxwarp::opencl {

std::int64_t Memory::held() const {
  std::int64_t bytes = lent_;
  for (const Block& block : blocks_) bytes += block.capacity;
  return bytes;
}

std::int64_t Memory::room() const {
  std::int64_t bytes = keeps_spares_ ? unplanned_ : 0;
  for (const Block& block : blocks_) bytes -= block.is_idle() ? 0 : block.capacity - block.counted;
  return std::max<std::int64_t>(bytes, 0);
}

void Memory::count(std::int64_t bytes) {
  counts_.live_bytes += bytes;
  counts_.peak_bytes = std::max(counts_.peak_bytes, counts_.live_bytes);
}

void Memory::free_down_to(std::int64_t bytes) {
  std::int64_t excess = held() - bytes;
  for (const bool mirrors_too : {false, true}) {
    for (auto block = blocks_.begin(); block != blocks_.end() && excess > 0;) {
      if (!block->is_idle() || (block->is_mirror() && !mirrors_too)) {
        ++block;
        continue;
      }
      excess -= block->capacity;
      block = blocks_.erase(block);
    }
  }
}

cl::Buffer Memory::allocate(std::int64_t bytes, std::int64_t counted, cl_mem_flags access, const void* host) {
  // Spares are held to the scale of the job, so that a large device stays free for other programs.
  constexpr std::int64_t kAlwaysSpare = 64 << 20;
  const std::int64_t peak = std::max(counts_.peak_bytes, counts_.live_bytes + bytes);
  const std::int64_t before = held();
  free_down_to(keeps_spares_ ? std::min(budget_, (unified_ ? 1 : 2) * peak + kAlwaysSpare) - bytes : 0);
  // A buffer that is released keeps its memory until the work on it has ended.
  if (held() < before && before + bytes > (keeps_spares_ ? budget_ : 0) && !queue_.is_empty())
    queue_.finish();

  cl::Buffer buffer;
  counts_.live_bytes += counted;  // So that a failure tells how much was wanted.
  const std::shared_ptr<void> undo(nullptr, [&](void*) { counts_.live_bytes -= counted; });
  queue_.issue(Command::allocate, "a buffer", [&](const cl::CommandQueue&, cl::Event*) {
    cl_int error = CL_SUCCESS;
    buffer = cl::Buffer(queue_.context(), access | (host != nullptr ? CL_MEM_USE_HOST_PTR : 0), bytes,
                        const_cast<void*>(host), &error);
    return error;
  });
  return buffer;
}

Memory::Block Memory::new_block(std::int64_t capacity, std::int64_t counted) {
  std::shared_ptr<void> pages;
  // A runtime on the CPU would take small pages, and then spend a metric's time on finding them.
  if (on_host_ && capacity >= static_cast<std::int64_t>(kHugePageBytes)) {
    const auto array = std::make_shared<HostArray<std::byte>>(capacity);
    pages.reset(array->data(), [&queue = queue_, array](void*) { queue.keep(array); });
  }
  return {pages, allocate(capacity, counted, CL_MEM_READ_WRITE, pages.get()), capacity};
}

Buffer Memory::start_use(Blocks::iterator block, std::int64_t bytes, bool planned) {
  blocks_.splice(blocks_.end(), blocks_, block);
  block->bytes = bytes;
  block->counted = planned ? bytes : 0;
  count(block->counted);
  const std::shared_ptr<const cl::Buffer> use(&block->buffer,
                                              [this, block](const cl::Buffer*) { count(-block->counted); });
  block->use = use;
  return {use, bytes};
}

Buffer Memory::take(std::int64_t bytes, bool planned) {
  // Sizes are rounded up, and a block serves for a fraction of its size, so that later levels and stages can
  // use the blocks of earlier ones.
  constexpr std::int64_t kSmall = 64 << 10, kLarge = 4 << 20;
  const std::int64_t largest =
      std::min({std::max(4 * bytes, kSmall), (planned ? bytes : 0) + room(), largest_});
  auto best = blocks_.end();
  for (auto block = blocks_.begin(); block != blocks_.end(); ++block) {
    if (block->is_idle() && !block->is_mirror() && block->capacity >= bytes && block->capacity <= largest &&
        (best == blocks_.end() || block->capacity <= best->capacity))
      best = block;
  }
  if (best == blocks_.end()) {
    const auto rounded = std::max(kSmall / 4, static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(bytes)));
    const std::int64_t capacity = bytes < kLarge && rounded <= largest ? rounded : bytes;
    best = blocks_.insert(blocks_.end(), new_block(capacity, planned ? bytes : 0));
  }
  return start_use(best, bytes, planned);
}

Buffer Memory::take(std::int64_t bytes) { return take(std::max(bytes, kSmallestBuffer), true); }

std::optional<Buffer> Memory::take_unplanned(std::int64_t bytes) {
  bytes = std::max(bytes, kSmallestBuffer);
  if (bytes > std::min(room(), largest_)) return std::nullopt;
  return take(bytes, false);
}

Buffer Memory::lend(const void* host, std::int64_t bytes, std::shared_ptr<const void> owner) {
  const auto buffer = std::make_shared<cl::Buffer>(allocate(bytes, bytes, CL_MEM_READ_ONLY, host));
  count(bytes);
  lent_ += bytes;
  const auto end_use = [this, bytes, kept = buffer, owner = std::move(owner)](const cl::Buffer*) mutable {
    count(-bytes);
    lent_ -= bytes;
    kept.reset();
    queue_.keep(std::move(owner));
  };
  return {{buffer.get(), end_use}, bytes};
}

void Memory::remember(const std::shared_ptr<const void>& source, const Buffer& buffer) {
  forget(source.get());
  for (Block& block : blocks_) {
    if (&block.buffer == &buffer.handle() && keeps_spares_) block.source = source;
  }
}

std::optional<Buffer> Memory::mirror_of(const void* source, bool planned) {
  const auto block =
      std::ranges::find(blocks_, source, [](const Block& each) { return each.source.lock().get(); });
  if (block == blocks_.end()) return std::nullopt;
  if (auto use = block->use.lock()) return Buffer(std::move(use), block->bytes);
  if (block->capacity > (planned ? block->bytes : 0) + room()) return std::nullopt;
  return start_use(block, block->bytes, planned);
}

void Memory::forget(const void* source) {
  for (Block& block : blocks_) {
    if (block.source.lock().get() == source) block.source.reset();
  }
}

void Memory::allow(std::int64_t planned, std::int64_t budget) {
  budget_ = budget;
  unplanned_ = budget - planned;
  free_down_to(keeps_spares_ ? budget : 0);
}

bool Memory::give_up_spares() {
  const bool had_spares = std::exchange(keeps_spares_, false) && !blocks_.empty();
  for (Block& block : blocks_) block.source.reset();
  free_down_to(0);
  return had_spares;
}

void Memory::trim_spares(std::int64_t bytes) {
  keeps_spares_ = true;  // The programs that held the memory may have ended before the next run.
  blocks_.remove_if([](const Block& block) { return block.is_idle() && !block.is_mirror(); });
  free_down_to(counts_.live_bytes + bytes);
}

}  // namespace voxwarp::opencl
