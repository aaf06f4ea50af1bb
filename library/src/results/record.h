// The one summary of a run, from which those for people and for programs are made.
#pragma once

#include "contents.h"
#include "results/input_record.h"

namespace voxwarp::library {

/// What a page needs, to show a registration later.
struct Provenance {
  InputRecord fixed, moving;
  bool use_direction_cosines = true;
  bool is_series = false;
  std::string transform;  ///< The name of the last stage's file, once that is written.
};

/// What only the summary of a template says.
struct CohortRecord {
  std::string template_name;
  int rounds = 0;
  std::string devices;
};

struct Record {
  std::string command;
  fs::path folder;
  /// For each stage of `summary`, the file of its keys. Empty if it has none.
  std::vector<std::string> parameter_files;
  std::vector<std::string> files;  ///< Those written.
  Warnings warnings;
  Summary summary;
  Timers timers;
  double seconds = 0;
  std::optional<Provenance> provenance;
  std::optional<LandmarkScores> landmarks;
  std::optional<LabelScores> labels;
  std::vector<LabelJacobian> label_jacobians;
  std::optional<CohortRecord> cohort;
  std::vector<SubjectOutcome> subjects;
  std::vector<MotionRow> motion;
  std::vector<std::string> remarks;  ///< Lines that are printed before the rest.
  bool is_brief = false;             ///< The remarks are all that is printed, and there is no summary.json.
};

RunSummary public_summary(const Record& record);
std::string summary_json(const Record& record);
/// The numbers of summary.json's `evidence`.
std::map<std::string, double> evidence_numbers(const Evidence& evidence);
/// The text of motion.csv.
std::string motion_table(const std::vector<MotionRow>& motion);
std::vector<std::string> summary_lines(const Record& record);
std::vector<std::string> profile_lines(const Record& record);

/// "cpu", "opencl", or "mixed" if the levels differ.
const char* device_of(const StageSummary& stage);
/// Says so if the device is really a CPU.
std::string describe(const opencl::DeviceInfo& device);
std::string describe_cpu(const std::string& instruction_set, int threads);

}  // namespace voxwarp::library
