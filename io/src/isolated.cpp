#include "isolated.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <system_error>
#include <vector>

#include "core/error.h"
#include "core/parallel.h"

namespace voxwarp::io {
namespace {

/// Zeros that children write and the parent reads.
template <class T>
class SharedArray {
 public:
  explicit SharedArray(std::size_t count)
      : values(static_cast<T*>(mmap(nullptr, count * sizeof(T), PROT_READ | PROT_WRITE,
                                    MAP_SHARED | MAP_ANONYMOUS, -1, 0)),
               count) {
    if (values.data() == MAP_FAILED) throw std::bad_alloc();
  }
  SharedArray(const SharedArray&) = delete;
  SharedArray& operator=(const SharedArray&) = delete;
  ~SharedArray() { munmap(values.data(), values.size_bytes()); }

  const std::span<T> values;
};

struct ChildReport {
  std::int64_t item;
  bool finished;
  std::array<char, 8192> complaint;
};

}  // namespace

std::optional<std::int64_t> run_isolated(
    std::int64_t count, std::span<std::byte> result,
    const std::function<void(std::int64_t, std::span<std::byte>)>& work) {
  const std::int64_t shares = std::min<std::int64_t>(count, thread_count());
  const SharedArray<std::byte> memory(result.size());
  const SharedArray<ChildReport> reports(shares);
  std::vector<pid_t> children;
  int refusal = 0;
  for (ChildReport& report : reports.values) {
    report.item = std::ssize(children);
    children.push_back(fork());
    if (children.back() < 0) refusal = errno;
    if (children.back() != 0) continue;
    const rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    close(STDERR_FILENO);
    try {
      for (; report.item < count; report.item += shares) work(report.item, memory.values);
      report.finished = true;
    } catch (const InputError& error) {
      std::string_view(error.what()).copy(report.complaint.data(), report.complaint.size() - 1);
    } catch (...) {  // It must not return into its copy of the parent.
    }
    _exit(0);
  }
  for (const pid_t child : children) {
    while (child > 0 && waitpid(child, nullptr, 0) < 0 && errno == EINTR) continue;
  }
  if (refusal != 0)
    throw Error("cannot start a process to decode in: " + std::generic_category().message(refusal));
  for (const ChildReport& report : reports.values) {
    if (report.complaint[0] != 0) throw InputError(report.complaint.data());
    if (!report.finished) return report.item;
  }
  std::memcpy(result.data(), memory.values.data(), result.size());
  return std::nullopt;
}

}  // namespace voxwarp::io
