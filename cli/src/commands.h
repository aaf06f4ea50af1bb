// The commands and their arguments.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "registration/options.h"
#include "voxwarp/preset.h"

namespace voxwarp {
struct TransformData;
}

namespace voxwarp::cli {

namespace fs = std::filesystem;

class Console;
class ElastixLog;

/// What every command that computes takes.
struct ComputeArguments {
  std::optional<DeviceRequest> device;  ///< Empty leaves it to the parameter files, and then to `auto`.
  bool no_fallback = false;
  std::int64_t device_memory = 0;
  int threads = 0;
  bool profile = false;
  bool dry_run = false;
  bool quiet = false;
  bool writes_summary = true;
  bool may_overwrite_inputs = false;
  fs::path out;
};

/// What measures a registration, and takes no part in it.
struct ScoreArguments {
  fs::path fixed_landmarks, moving_landmarks, fixed_labels, moving_labels;
};

struct RegisterArguments {
  ComputeArguments compute;
  std::vector<fs::path> fixed, moving, fixed_masks, moving_masks;  ///< By the number in their flags.
  fs::path fixed_points, moving_points, initial;
  std::vector<fs::path> parameters;
  PresetSettings preset;  ///< For a run without `parameters`.
  bool motion = false;    ///< The preset for a series, in place of `preset`.
  bool strict = false;
  bool report = false;
  ScoreArguments scores;
};

struct TransformArguments {
  ComputeArguments compute;
  fs::path transform, image, points, like;
  bool inverse = false;
  bool labels = false;
  bool field = false;
  bool determinant = false;
  bool jacobian = false;
};

struct ConvertArguments {
  ComputeArguments compute;
  fs::path input, output, like;
  bool inverse = false;
};

struct ReportArguments {
  ComputeArguments compute;
  fs::path folder;
  fs::path fixed, moving;  ///< In place of those that the summary names.
};

struct ProjectArguments {
  ComputeArguments compute;
  fs::path volume, transform, like, matrix;
  std::vector<double> source, detector, up, pixel;  ///< Each is empty for its default.
  std::vector<std::int64_t> size{512};
  double water = 0.02;
  bool raw = false;
  bool transmission = false;
};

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
  Index3 part_size{};
};

struct DevicesArguments {
  ComputeArguments compute;
};

using Arguments = std::variant<RegisterArguments, TransformArguments, ConvertArguments, ReportArguments,
                               ProjectArguments, DemoArguments, BenchArguments, DevicesArguments>;

/// Gives nothing if it has printed the help or the version. Throws UsageError.
std::optional<Arguments> parse_arguments(std::vector<std::string> words);

/// Returns the whole chain, or nothing after a dry run or for a series.
std::optional<Chain> run(const RegisterArguments& arguments, Console& console, ElastixLog* log = nullptr);
void run(const TransformArguments& arguments, Console& console);
void run(const ConvertArguments& arguments, Console& console);
/// Without a `found` transform, it reads the one that the run saved.
void run(const ReportArguments& arguments, Console& console, const TransformData* found = nullptr);
void run(const ProjectArguments& arguments, Console& console);
void run(const DemoArguments& arguments, Console& console);
void run(const BenchArguments& arguments, Console& console);
void run(const DevicesArguments& arguments, Console& console);

}  // namespace voxwarp::cli
