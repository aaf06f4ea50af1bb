#include "cli/process.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <system_error>
#include <utility>

namespace voxwarp::testing {
namespace {

constexpr int kCannotStart = 127;

int checked(int result, const char* what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

std::vector<char*> pointers_to(Words& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

Words environment_with(Words settings) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string inherited = *entry;
    const std::string name = inherited.substr(0, inherited.find('=') + 1);
    if (std::none_of(settings.begin(), settings.end(),
                     [&](const auto& set) { return set.starts_with(name); }))
      settings.push_back(inherited);
  }
  return settings;
}

}  // namespace

Process::Process(const std::filesystem::path& folder, Words words, const Conditions& conditions) {
  words.insert(words.begin(), conditions.drop_in.empty() ? VOXWARP_PROGRAM
                                                         : VOXWARP_DROP_IN_FOLDER "/" + conditions.drop_in);
  Words environment = environment_with(conditions.environment);
  const std::vector<char*> arguments = pointers_to(words);
  const std::vector<char*> variables = pointers_to(environment);
  if (conditions.terminal) {
    terminal_ = checked(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC), "posix_openpt");
    checked(unlockpt(terminal_), "unlockpt");
  }
  const auto open_stream = [](const std::filesystem::path& file) {
    return checked(open(file.c_str(), O_WRONLY | O_CREAT | O_NOCTTY | O_CLOEXEC, 0600), file.c_str());
  };
  const int out = open_stream(streams_ / "out");
  const int err = open_stream(conditions.terminal ? ptsname(terminal_) : streams_ / "err");

  id_ = checked(fork(), "fork");
  if (id_ == 0) {
    // The test has threads, so nothing here may allocate.
    for (const auto& limit : conditions.limits) {
      const rlimit both{limit.second, limit.second};
      if (setrlimit(limit.first, &both) != 0) _exit(kCannotStart);
    }
    std::signal(SIGINT, SIG_DFL);  // A shell makes its background jobs ignore it.
    if (chdir(folder.c_str()) == 0 && dup2(out, STDOUT_FILENO) >= 0 && dup2(err, STDERR_FILENO) >= 0)
      execve(arguments.front(), arguments.data(), variables.data());
    _exit(kCannotStart);
  }
  close(out);
  close(err);
}

Process::~Process() {
  if (id_ > 0) {
    send(SIGKILL);
    waitpid(id_, nullptr, 0);
  }
  if (terminal_ >= 0) close(terminal_);
}

bool Process::is_running() const {
  siginfo_t ended{};
  return waitid(P_PID, id_, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid == 0;
}

void Process::send(int signal) const {
  if (id_ > 0) kill(id_, signal);
}

Finished Process::wait() {
  std::string shown;
  std::array<char, 4096> piece{};
  for (ssize_t count = 0; terminal_ >= 0 && (count = read(terminal_, piece.data(), piece.size())) > 0;)
    shown.append(piece.data(), count);
  int status = 0;
  rusage usage{};
  checked(wait4(std::exchange(id_, 0), &status, 0, &usage), "wait4");
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), contents_of(streams_ / "out"),
          shown + contents_of(streams_ / "err"), std::int64_t{usage.ru_maxrss} * 1024};
}

}  // namespace voxwarp::testing
