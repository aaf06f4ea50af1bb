#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

#include "core/error.h"
#include "registration/outline.h"

namespace voxwarp {

std::int64_t host_memory() {
  std::int64_t bytes = std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  // Each line is "number:controllers:group". A limit on any group above this one binds it too.
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool unified = line.starts_with("0::");
    if (!unified && line.find(":memory:") == std::string::npos) continue;
    const std::string root = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    std::string group = line.substr(line.find(':', line.find(':') + 1) + 1) + '/';
    for (std::size_t end = 0; (end = group.rfind('/')) != std::string::npos;) {
      group.resize(end);
      std::int64_t limit = 0;
      if (std::ifstream(root + group + (unified ? "/memory.max" : "/memory.limit_in_bytes")) >> limit) {
        bytes = std::min(bytes, limit);
      }
    }
  }
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) == 0 && limit.rlim_cur < static_cast<rlim_t>(bytes)) {
      bytes = static_cast<std::int64_t>(limit.rlim_cur);
    }
  }
  return bytes;
}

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
