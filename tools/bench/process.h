#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace voxwarp::cli {

struct Finished {
  bool succeeded = false;
  double seconds = 0;
  double peak_bytes = 0;  ///< Never less than this process's own peak, which Linux hands down.
  std::string output;     ///< Standard output and error together.

  /// The line of the output most likely to say what went wrong.
  std::string complaint() const;
};

/// Runs a program, with no shell in between, and waits for it. Its output passes through `log`.
Finished run_process(const std::vector<std::string>& words, const std::filesystem::path& log);

std::string read_file(const std::filesystem::path& file);

}  // namespace voxwarp::cli
