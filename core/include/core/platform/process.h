// Other programs. No shell stands in between.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace voxwarp::platform {

int process_id();
/// The file that this process runs.
std::filesystem::path own_program();

/// Runs a program in place of this process. Throws Error if it cannot be started.
[[noreturn]] void replace_process(const std::filesystem::path& program,
                                  const std::vector<std::string>& words);

struct ProcessEnd {
  bool succeeded = false;
  double peak_bytes = 0;  ///< Never less than this process's own peak, which Linux hands down.
  std::string trouble;    ///< Why it could not start, or the signal that ended it.
};

/// Runs the first word, which is looked for on PATH, and waits for it. Its output and errors go to `log`.
ProcessEnd run_process(const std::vector<std::string>& words, const std::filesystem::path& log);

}  // namespace voxwarp::platform
