#include "core/host_array.h"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <new>

namespace voxwarp::detail {

void FreePages::operator()(void* memory) const {
  if (owned) std::free(memory);
}

void* allocate_pages(std::size_t bytes) {
  constexpr std::size_t kSlack = 64;
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  const std::size_t alignment = bytes >= kHugePage ? kHugePage : kSlack;
  void* memory = nullptr;
  if (posix_memalign(&memory, alignment, bytes + kSlack) != 0) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  // One fault in place of 512 halves the time to fill an image, and random reads miss the TLB less.
  if (alignment == kHugePage) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  std::memset(static_cast<char*>(memory) + bytes, 0, kSlack);
  return memory;
}

}  // namespace voxwarp::detail
