#include "core/host_array.h"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <new>

#include "core/huge_pages.h"

namespace voxwarp {

constexpr std::size_t kHugePage = std::size_t{2} << 20;

void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  if (std::align(kHugePage, kHugePage, memory, bytes) != nullptr) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
}

void detail::FreePages::operator()(void* memory) const {
  if (owned) std::free(memory);
}

void* detail::allocate_pages(std::size_t bytes) {
  constexpr std::size_t kSlack = 64;
  void* memory = nullptr;
  if (posix_memalign(&memory, bytes >= kHugePage ? kHugePage : kSlack, bytes + kSlack) != 0)
    throw std::bad_alloc();
  prefer_huge_pages(memory, bytes);
  std::memset(static_cast<char*>(memory) + bytes, 0, kSlack);
  return memory;
}

}  // namespace voxwarp
