#include <fmt/core.h>

#include "core/error.h"
#include "registration/outline.h"

namespace voxwarp {

void check_host_memory(std::span<const Operation> operations, std::int64_t available) {
  const auto largest =
      std::max_element(operations.begin(), operations.end(),
                       [](const auto& a, const auto& b) { return a.host_bytes < b.host_bytes; });
  if (largest == operations.end() || largest->host_bytes <= available) return;
  throw InputError(
      fmt::format("the job needs {} of memory, for {}, and {} is available; crop or shrink the images",
                  format_bytes(largest->host_bytes), largest->name, format_bytes(available)));
}

}  // namespace voxwarp
