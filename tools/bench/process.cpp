#include "process.h"

#include <fstream>
#include <sstream>

#include "core/platform/process.h"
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
  std::filesystem::remove(log);
  const Stopwatch clock;
  const platform::ProcessEnd end = platform::run_process(words, log);
  return {end.succeeded, clock.seconds(), end.peak_bytes,
          read_file(log) + (end.trouble.empty() ? "" : "\n" + end.trouble)};
}

}  // namespace voxwarp::cli
