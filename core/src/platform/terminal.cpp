#include "core/platform/terminal.h"

#include <unistd.h>

#include <atomic>
#include <csignal>

namespace voxwarp::platform {
namespace {

// NOLINTNEXTLINE(*-non-const-global-variables): a handler has nowhere else to write.
std::atomic<int> received_signal = 0;

}  // namespace

void catch_interrupts() {
  struct sigaction action {};
  action.sa_handler = [](int signal) { received_signal = signal; };
  action.sa_flags = SA_RESTART | SA_RESETHAND;  // A second one kills at once.
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction before {};
    sigaction(signal, nullptr, &before);
    if (before.sa_handler != SIG_IGN) sigaction(signal, &action, nullptr);  // As under nohup.
  }
  // Both then show as a failed write.
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
}

int interrupt_signal() { return received_signal; }

bool standard_error_is_terminal() { return isatty(STDERR_FILENO) == 1; }

}  // namespace voxwarp::platform
