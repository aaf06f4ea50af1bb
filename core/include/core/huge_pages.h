#pragma once

#include <cstddef>

namespace voxwarp {

/// Asks for huge pages wherever whole ones fit in memory that is about to be filled. One fault in place of
/// 512 halves the time to fill an image, and random reads miss the TLB less.
void prefer_huge_pages(void* memory, std::size_t bytes);

}  // namespace voxwarp
