#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace voxwarp {

constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;

/// The bytes that this process may use: the machine's, or fewer under a control group or a resource limit.
std::int64_t host_memory();

/// Memory for std::free, whose address is a multiple of `alignment`. Throws std::bad_alloc.
void* allocate_aligned(std::size_t alignment, std::size_t bytes);

/// Asks for huge pages wherever whole ones fit in memory that is about to be filled. One fault in place of
/// 512 halves the time to fill an image, and random reads miss the TLB less.
void prefer_huge_pages(void* memory, std::size_t bytes);

/// Zeros that a child process can overwrite for its parent to read. Throws std::bad_alloc.
class SharedMemory {
 public:
  explicit SharedMemory(std::size_t bytes);
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  ~SharedMemory();

  std::span<std::byte> span() const { return bytes_; }

 private:
  std::span<std::byte> bytes_;
};

}  // namespace voxwarp
