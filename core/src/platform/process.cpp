#include "core/platform/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "core/error.h"

namespace voxwarp::platform {
namespace {

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

int process_id() { return getpid(); }

std::filesystem::path own_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

void replace_process(const std::filesystem::path& program, const std::vector<std::string>& words) {
  std::vector<std::string> line{program};
  line.insert(line.end(), words.begin(), words.end());
  execv(program.c_str(), pointers_to(line).data());
  throw Error("a part of voxwarp cannot be started: " + program.string() + ": " + std::strerror(errno));
}

ProcessEnd run_process(const std::vector<std::string>& words, const std::filesystem::path& log) {
  const std::vector<char*> pointers = pointers_to(words);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0644);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, pointers.front(), &actions, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return {.trouble = words.front() + ": " + std::strerror(error)};
  int status = 0;
  rusage usage{};
  const bool ended = wait4(child, &status, 0, &usage) == child;
  return {ended && status == 0, 1024.0 * static_cast<double>(usage.ru_maxrss),
          WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : ""};
}

}  // namespace voxwarp::platform
