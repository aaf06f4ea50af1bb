#include "run.h"

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>

#include "core/parallel.h"
#include "io/text_file.h"

namespace voxwarp::cli {
namespace {

/// Passes the voxels through an integer type, as elastix does on loading. Returns whether any was out of
/// range.
bool pass_through(Image& image, PixelType type) {
  constexpr std::int64_t kRun = 4096;
  const std::span<float> voxels = image.voxels.span();
  std::atomic<bool> clipped = false;
  parallel_for(divide_up(std::ssize(voxels), kRun), [&](std::int64_t begin, std::int64_t end) {
    std::array<std::byte, kRun * sizeof(std::int64_t)> pixels;
    std::array<float, kRun> before;
    for (std::int64_t at = begin * kRun; at < std::min(end * kRun, std::ssize(voxels)); at += kRun) {
      const std::span<float> run = voxels.subspan(at, std::min(kRun, std::ssize(voxels) - at));
      std::copy(run.begin(), run.end(), before.begin());
      from_float(run, type, pixels.data());
      to_float(type, pixels.data(), run);
      if (!std::equal(run.begin(), run.end(), before.begin(),
                      [](float a, float b) { return std::abs(a - b) < 1; }))
        clipped = true;
    }
  });
  return clipped;
}

std::vector<std::string> load(ImageInput& input, bool use_direction_cosines) {
  io::LoadedImage loaded = io::read_image(input.file);
  loaded.image->grid = as_seen(loaded.image->grid, use_direction_cosines);
  if (input.is_mask) {
    input.mask = std::make_shared<Mask>(*loaded.image);
    return loaded.warnings;
  }
  if (is_integer(input.internal_type) && input.internal_type != loaded.pixel_type &&
      pass_through(*loaded.image, input.internal_type)) {
    loaded.warnings.push_back(
        fmt::format("{}: some voxels do not fit the internal pixel type and were clipped; set "
                    "FixedInternalImagePixelType and "
                    "MovingInternalImagePixelType to \"float\"",
                    input.file.string()));
  }
  input.image = loaded.image;
  return loaded.warnings;
}

}  // namespace

Grid as_seen(Grid grid, bool use_direction_cosines) {
  if (!use_direction_cosines) grid.direction = Mat3::Identity();
  return grid;
}

ImageOutput::ImageOutput(const fs::path& stem, const Grid& grid, ResampleOutput kind,
                         const params::ResultSettings& given, const params::KeyLines& keys)
    : file(stem.string() + "." + given.format),
      header{grid, kind == ResampleOutput::image ? given.warp.pixel_type : PixelType::float32,
             channels_of(kind, grid.dimension)},
      output(kind),
      settings(given) {
  settings.compress = settings.compress && kind == ResampleOutput::image;
  try {
    io::check_writable(file, header);
  } catch (const OutputError& error) {
    throw InputError(fmt::format("{}: ResultImageFormat \"{}\": {}", keys.locate("ResultImageFormat"),
                                 settings.format, error.what()));
  }
}

Operation ImageOutput::outline(const Chain& chain, const std::optional<Grid>& moving,
                               std::int64_t held_bytes) const {
  if (!io::writes_in_pieces(file, settings.compress)) {
    held_bytes +=
        header.grid.count() * header.channels * static_cast<std::int64_t>(size_of(header.pixel_type));
  }
  return outline_warp(file.filename().string(),
                      {header.grid, chain, output, output == ResampleOutput::image ? moving : std::nullopt,
                       settings.warp.interpolation},
                      held_bytes);
}

EngineOptions engine_options(const ComputeArguments& arguments,
                             const std::optional<DeviceRequest>& from_file) {
  return {.device = arguments.device.value_or(from_file.value_or(DeviceRequest{})),
          .allow_fallback = !arguments.no_fallback,
          .device_memory = arguments.device_memory,
          .opencl = {.cache_folder = opencl::default_cache_folder(), .profile = arguments.profile}};
}

void prepare_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error && access(folder.c_str(), W_OK | X_OK) != 0) error.assign(errno, std::generic_category());
  if (error)
    throw OutputError(
        fmt::format("{}: cannot be the folder for the results: {}", folder.string(), error.message()));
}

Run::Run(const char* command, const ComputeArguments& arguments, Console& console)
    : arguments_(arguments), console_(console), report_{.command = command, .folder = arguments.out} {}

void Run::warn(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) {
    if (std::find(report_.warnings.begin(), report_.warnings.end(), warning) != report_.warnings.end())
      continue;
    report_.warnings.push_back(warning);
    console_.warning(warning);
  }
}

bool Run::start(const std::vector<Operation>& operations, const std::optional<DeviceRequest>& from_file) {
  const EngineOptions options = engine_options(arguments_, from_file);
  if (arguments_.dry_run) print_dry_run(operations, options, console_);
  check_host_memory(operations, host_memory());
  if (arguments_.dry_run) return false;
  engine_.emplace(options, operations, console_, timers());
  prepare_folder(arguments_.out);
  return true;
}

void Run::read(std::span<ImageInput> inputs, bool use_direction_cosines) {
  const Timers::Scope timer(timers(), "reading");
  console_.progress("reading", 0);
  std::vector<std::vector<std::string>> warnings(inputs.size());
  parallel_for(std::ssize(inputs), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      if (!inputs[i].file.empty()) warnings[i] = load(inputs[i], use_direction_cosines);
    }
  });
  for (const auto& each : warnings) warn(each);
}

void Run::write_text(const fs::path& file, std::string_view text) {
  io::write_text(file, text);
  report_.files.push_back(file.filename().string());
}

void Run::write_image(const ImageOutput& output, const Chain& chain,
                      const std::shared_ptr<const Image>& moving) {
  const std::string name = output.file.filename().string();
  const std::unique_ptr<io::ImageWriter> writer =
      io::open_image(output.file, output.header, output.settings.compress);
  engine_->warp({name, as_seen(output.header.grid, output.settings.use_direction_cosines), chain,
                 output.output, moving, output.settings.warp, output.last_use_of_moving},
                *writer);
  const Timers::Scope timer(timers(), "writing");
  console_.stop_if_interrupted();
  writer->commit();
  report_.files.push_back(name);
}

void Run::finish() {
  report_.summary = engine_->summary();
  const auto& later = report_.summary.warnings;
  report_.warnings.insert(report_.warnings.end(), later.begin(), later.end());
  report_.seconds = clock_.seconds();
  write_text(arguments_.out / "summary.json", summary_json(report_));
  print_summary(report_, console_);
  if (!arguments_.profile) return;
  Console aloud;  // Whatever the log level.
  print_profile(report_, aloud);
}

}  // namespace voxwarp::cli
