#include "core/host_array.h"

#include <cstdlib>
#include <cstring>

#include "core/platform/memory.h"

namespace voxwarp {

void detail::FreePages::operator()(void* memory) const {
  if (owned) std::free(memory);
}

void* detail::allocate_pages(std::size_t bytes) {
  constexpr std::size_t kSlack = 64;
  void* memory = allocate_aligned(bytes >= kHugePageBytes ? kHugePageBytes : kSlack, bytes + kSlack);
  prefer_huge_pages(memory, bytes);
  std::memset(static_cast<char*>(memory) + bytes, 0, kSlack);
  return memory;
}

}  // namespace voxwarp
