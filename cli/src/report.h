// The summary of a run, for people and for programs.
#pragma once

#include <filesystem>

#include "console.h"

namespace voxwarp::cli {

struct Report {
  std::string command;
  std::filesystem::path folder;
  std::vector<std::string> parameter_files;  ///< One for each stage.
  std::vector<std::string> files;            ///< Those written.
  std::vector<std::string> warnings;
  Summary summary;
  Timers timers;
  double seconds = 0;
};

/// "cpu", "opencl", or "mixed" if the levels differ.
const char* device_of(const StageSummary& stage);
/// Says so if the device is really a CPU.
std::string describe(const opencl::DeviceInfo& device);
std::string describe_cpu(const std::string& instruction_set, int threads);

void print_summary(const Report& report, Console& console);
void print_profile(const Report& report, Console& console);
std::string summary_json(const Report& report);

}  // namespace voxwarp::cli
