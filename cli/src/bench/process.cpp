#include "process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <sstream>

#include "core/stopwatch.h"

namespace voxwarp::cli {

std::string read_file(const std::filesystem::path& file) {
  std::ostringstream text;
  text << std::ifstream(file, std::ios::binary).rdbuf();
  return text.str();
}

std::string Finished::complaint() const {
  std::istringstream lines(output);
  std::string last = "it stopped without a word";
  for (std::string line; std::getline(lines, line);) {
    if (line.find("error:") != std::string::npos || line.find("ERROR") != std::string::npos) return line;
    if (!line.empty()) last = line;
  }
  return last;
}

Finished run_process(const std::vector<std::string>& words, const std::filesystem::path& log) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0644);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);

  const Stopwatch clock;
  pid_t child = 0;
  const int error = posix_spawnp(&child, pointers.front(), &actions, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return {.output = fmt::format("{}: {}", words.front(), std::strerror(error))};
  int status = 0;
  rusage usage{};
  const bool ended = wait4(child, &status, 0, &usage) == child;
  Finished finished{ended && status == 0, clock.seconds(), 1024.0 * static_cast<double>(usage.ru_maxrss),
                    read_file(log)};
  if (WIFSIGNALED(status)) finished.output += fmt::format("\n{}", strsignal(WTERMSIG(status)));
  return finished;
}

}  // namespace voxwarp::cli
