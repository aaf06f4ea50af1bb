// The summary of a run, for people and for programs.
#pragma once

#include <filesystem>

#include "console.h"
#include "page/input_record.h"

namespace voxwarp::cli {

constexpr const char* kPageName = "report.html";

struct Distances {
  double mean = 0, median = 0, largest = 0;
};

/// "Before" is under the identity.
struct LandmarkScores {
  std::size_t count = 0;
  Distances before, after;
};

/// Dice's coefficient.
struct LabelScores {
  struct Label {
    long double value;
    double before, after;
  };
  double before = 0, after = 0;  ///< The means.
  std::vector<Label> each;       ///< Of the fixed image, but for 0.
};

/// What a page needs, to show a registration later.
struct Provenance {
  InputRecord fixed, moving;
  bool use_direction_cosines = true;
  std::string transform;  ///< The name of the last stage's file, once that is written.
};

struct Report {
  std::string command;
  std::filesystem::path folder;
  std::vector<std::string> parameter_files;  ///< One for each stage.
  std::vector<std::string> files;            ///< Those written.
  std::vector<std::string> warnings;
  Summary summary;
  Timers timers;
  double seconds = 0;
  std::optional<Provenance> provenance;
  std::optional<LandmarkScores> landmarks;
  std::optional<LabelScores> labels;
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
