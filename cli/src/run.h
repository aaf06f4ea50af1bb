// What `register` and `transform` share: from checking the job to writing its summary.
#pragma once

#include "commands.h"
#include "console.h"
#include "io/image_file.h"
#include "params/parameter_file.h"
#include "report.h"

namespace voxwarp::cli {

/// An image that a command will write.
struct ImageOutput {
  /// `grid` has the direction that the file will state, whatever UseDirectionCosines says.
  ImageOutput(const fs::path& stem, const Grid& grid, ResampleOutput kind,
              const params::ResultSettings& given, const params::KeyLines& keys);

  Operation outline(const Chain& chain, const std::optional<Grid>& moving, std::int64_t held_bytes) const;

  fs::path file;
  io::ImageHeader header;
  ResampleOutput output;
  params::ResultSettings settings;
  bool last_use_of_moving = false;
};

/// The grid as elastix sees it: without its direction, if UseDirectionCosines is off.
Grid as_seen(Grid grid, bool use_direction_cosines);

struct ImageInput {
  fs::path file;
  PixelType internal_type = PixelType::float32;
  bool is_mask = false;

  std::shared_ptr<const Image> image;
  std::shared_ptr<const Mask> mask;
};

class Run {
 public:
  Run(const char* command, const ComputeArguments& arguments, Console& console);

  void warn(const std::vector<std::string>& warnings);

  /// Checks that the operations fit, makes the folder, and opens the device. Returns false after a dry run.
  bool start(const std::vector<Operation>& operations, const std::optional<DeviceRequest>& from_file);
  /// Reads, side by side, those that have a file.
  void read(std::span<ImageInput> inputs, bool use_direction_cosines);
  void write_text(const fs::path& file, std::string_view text);
  void write_image(const ImageOutput& output, const Chain& chain, const std::shared_ptr<const Image>& moving);
  /// Prints the summary and writes summary.json.
  void finish();

  Engine& engine() { return *engine_; }
  Timers& timers() { return report_.timers; }
  Report& report() { return report_; }

 private:
  const ComputeArguments& arguments_;
  Console& console_;
  Stopwatch clock_;
  Report report_;
  std::optional<Engine> engine_;
};

EngineOptions engine_options(const ComputeArguments& arguments,
                             const std::optional<DeviceRequest>& from_file);
/// Makes it if need be, and checks that it can be written to.
void prepare_folder(const fs::path& folder);

void print_dry_run(const std::vector<Operation>& operations, const EngineOptions& options, Console& console);

}  // namespace voxwarp::cli
