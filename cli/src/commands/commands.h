// The commands and their arguments.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "voxwarp/voxwarp.h"

namespace voxwarp::cli {

namespace fs = std::filesystem;

class Console;

/// What every command that computes takes.
struct ComputeArguments {
  ContextSettings context;
  bool dry_run = false;
  bool quiet = false;
  Dialect dialect = Dialect::voxwarp;
  fs::path out;
  Context* open_context = nullptr;  ///< A worker's, which outlasts the job. Otherwise the job gets its own.
};

struct RegisterArguments {
  ComputeArguments compute;
  std::vector<fs::path> fixed, moving, fixed_masks, moving_masks;  ///< By the number in their flags.
  fs::path fixed_points, moving_points, initial;
  std::vector<fs::path> parameters;
  PresetSettings preset;               ///< For a run without `parameters`.
  std::vector<fs::path> guide_labels;  ///< None, or the fixed and the moving ones.
  bool header_only = false;
  bool strict = false;
  bool report = false;
  ScoreInputs scores;
  ReadSettings fixed_reading, moving_reading;
};

template <class AnyJob>
struct JobArguments {
  ComputeArguments compute;
  AnyJob job;
};
using TransformArguments = JobArguments<TransformJob>;
using TemplateArguments = JobArguments<TemplateJob>;
using ConvertArguments = JobArguments<ConversionJob>;
using ReportArguments = JobArguments<ReportJob>;
using ProjectArguments = JobArguments<ProjectionJob>;

struct DemoArguments {
  ComputeArguments compute;
  int size = 128;
  bool series = false;
};

struct BenchArguments {
  ComputeArguments compute;
  RegisterArguments job;  ///< The user's own, if it has a fixed image.
  bool quick = false;
  fs::path elastix;
  bool prints_json = false;
  fs::path json_file;
  // How the benchmark tells a child process what to do.
  std::string part;
  std::array<std::int64_t, 3> part_size{};
};

struct DevicesArguments {
  ComputeArguments compute;
};

using Arguments =
    std::variant<RegisterArguments, TransformArguments, TemplateArguments, ConvertArguments, ReportArguments,
                 ProjectArguments, DemoArguments, BenchArguments, DevicesArguments>;

/// Gives nothing if it has printed the help or the version. Throws UsageError.
std::optional<Arguments> parse_arguments(std::vector<std::string> words);

/// Reads --device and the other flags that say where to compute. Throws UsageError.
ComputeArguments parse_compute_flags(std::vector<std::string> words);
ContextSettings context_settings(const ComputeArguments& compute);
/// -f, -m and the rest, which voxwarp and elastix both take.
std::vector<std::string> input_flags(const RegisterArguments& job);

/// Gives nothing after a dry run.
std::optional<Result> run(const RegisterArguments& arguments, Console& console);
void run(const TransformArguments& arguments, Console& console);
void run(const TemplateArguments& arguments, Console& console);
void run(const ConvertArguments& arguments, Console& console);
void run(const ReportArguments& arguments, Console& console);
void run(const ProjectArguments& arguments, Console& console);
void run(const DevicesArguments& arguments, Console& console);

}  // namespace voxwarp::cli
