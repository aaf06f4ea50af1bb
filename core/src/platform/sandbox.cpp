// Each child appends its replies to a file in memory, which the parent reads once the child has ended. A
// reply is a byte that says whether it is the text of an InputError, a length, and the text.
#include "core/platform/sandbox.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <deque>
#include <fstream>
#include <system_error>

#include "core/error.h"
#include "core/parallel.h"

namespace voxwarp::platform {
namespace {

/// The slowest decoders, those of JPEG 2000, are some ten times as fast as this.
constexpr std::int64_t kLeastSeconds = 2, kInputPerSecond = 100'000, kOutputPerSecond = 20'000'000;
/// A child that waits for a lock uses no processor time. Slow disks must not look like that.
constexpr std::int64_t kWaitPerSecond = 200;
constexpr std::int64_t kLeastBytes = 256 << 20, kCopiesOfItem = 8;

void limit_growth(std::int64_t bytes) {
  std::int64_t pages = 0;
  rlimit limit{};
  if (!(std::ifstream("/proc/self/statm") >> pages) || getrlimit(RLIMIT_AS, &limit) != 0) return;
  limit.rlim_cur = std::min<rlim_t>(limit.rlim_cur, pages * sysconf(_SC_PAGESIZE) + bytes);
  setrlimit(RLIMIT_AS, &limit);
}

/// From here on the process prints nothing, leaves no core file, and is ended by its timers.
void enter_sandbox(const SandboxSizes& sizes) {
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  limit_growth(kLeastBytes + kCopiesOfItem * (sizes.input_bytes + sizes.output_bytes));
  const int nowhere = open("/dev/null", O_WRONLY);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(nowhere, stream);
  for (const int signal : {SIGPROF, SIGALRM, SIGABRT, SIGSEGV}) std::signal(signal, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

void restart_timers(const SandboxSizes& sizes) {
  const std::int64_t seconds =
      kLeastSeconds + sizes.input_bytes / kInputPerSecond + sizes.output_bytes / kOutputPerSecond;
  const itimerval working{.it_value{.tv_sec = seconds}};
  const itimerval waiting{.it_value{.tv_sec = seconds * kWaitPerSecond}};
  setitimer(ITIMER_PROF, &working, nullptr);
  setitimer(ITIMER_REAL, &waiting, nullptr);
}

struct SandboxReply {
  bool is_error = false;
  std::string text;
};

class SandboxChild {
 public:
  /// Runs `body` in a new process.
  explicit SandboxChild(const std::function<void(SandboxChild&)>& body) {
    // A program that has closed its standard streams would otherwise get one of their numbers.
    const int memory = memfd_create("voxwarp", MFD_CLOEXEC);
    replies_ = fdopen(fcntl(memory, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "w+");
    if (replies_ != nullptr) id_ = fork();
    const int error = errno;
    close(memory);
    if (id_ < 0) {
      if (replies_ != nullptr) std::fclose(replies_);
      throw Error("cannot start a process to read in: " + std::generic_category().message(error));
    }
    if (id_ > 0) return;
    try {
      body(*this);
    } catch (...) {  // It must not return into its copy of the parent.
    }
    _exit(0);
  }
  SandboxChild(const SandboxChild&) = delete;
  SandboxChild& operator=(const SandboxChild&) = delete;
  ~SandboxChild() {
    if (id_ > 0) kill(id_, SIGKILL);
    wait();
    std::fclose(replies_);
  }

  void send(const SandboxReply& reply) {
    const std::size_t length = reply.text.size();
    std::fputc(reply.is_error ? 1 : 0, replies_);
    std::fwrite(&length, sizeof length, 1, replies_);
    std::fwrite(reply.text.data(), 1, length, replies_);
    std::fflush(replies_);
  }

  /// Nothing if the child ended before it had sent another.
  std::optional<SandboxReply> receive() {
    if (wait()) std::rewind(replies_);
    SandboxReply reply{std::fgetc(replies_) == 1};
    std::size_t length = 0;
    if (std::fread(&length, sizeof length, 1, replies_) != 1) return std::nullopt;
    reply.text.resize(length);
    if (std::fread(reply.text.data(), 1, length, replies_) != length) return std::nullopt;
    return reply;
  }

 private:
  /// Returns false if the child had been waited for already.
  bool wait() {
    if (id_ <= 0) return false;
    while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) continue;
    id_ = 0;
    return true;
  }

  std::FILE* replies_ = nullptr;
  pid_t id_ = -1;
};

}  // namespace

SandboxResult run_sandboxed(std::int64_t count, const SandboxSizes& sizes,
                            const std::function<std::string(std::int64_t)>& work) {
  const std::int64_t shares = std::min<std::int64_t>(count, thread_count());
  std::deque<SandboxChild> children;
  for (std::int64_t first = 0; first < shares; ++first) {
    children.emplace_back([&](SandboxChild& self) {
      enter_sandbox(sizes);
      try {
        for (std::int64_t item = first; item < count; item += shares) {
          restart_timers(sizes);
          self.send({false, work(item)});
        }
      } catch (const InputError& error) {
        self.send({true, error.what()});
      }
    });
  }
  SandboxResult result;
  for (std::int64_t item = 0; item < count; ++item) {
    std::optional<SandboxReply> reply = children[item % shares].receive();
    if (!reply) return {.fatal_item = item};
    if (reply->is_error) throw InputError(reply->text);
    result.replies.push_back(std::move(reply->text));
  }
  return result;
}

}  // namespace voxwarp::platform
