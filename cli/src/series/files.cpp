#include "series/files.h"

#include <fmt/core.h>

namespace voxwarp::cli {
namespace {

/// Gives each displacement one more component, for time, which is 0.
class FieldWithTime : public VoxelSink {
 public:
  FieldWithTime(VoxelSink& sink, int dimension) : sink_(sink), bytes_(dimension * sizeof(float)) {}

  void append(std::span<const std::byte> rows) override {
    std::vector<std::byte> wider(rows.size() / bytes_ * (bytes_ + sizeof(float)));
    for (std::size_t voxel = 0; voxel < rows.size() / bytes_; ++voxel)
      std::copy_n(&rows[voxel * bytes_], bytes_, &wider[voxel * (bytes_ + sizeof(float))]);
    sink_.append(wider);
  }

 private:
  VoxelSink& sink_;
  std::size_t bytes_;
};

}  // namespace

io::ImageHeader read_series_header(const fs::path& file) {
  io::ImageHeader header = io::read_header(file, io::Frames4D::piled);
  if (header.grid.dimension == 3) return header;
  throw InputError(file.string() + ": is a 2D image; a series is 3D or 4D, with time as its last axis");
}

Grid seen_frame(SeriesGrid grid, bool use_direction_cosines, const fs::path& file) {
  grid.stated = as_seen(grid.stated, use_direction_cosines);
  if (grid.is_upright()) return grid.frame();
  throw InputError(file.string() +
                   ": its direction matrix tilts or reverses the last axis, which is time; set "
                   "(UseDirectionCosines \"false\") to ignore that");
}

SeriesOutput::SeriesOutput(const fs::path& stem, const SeriesGrid& grid, ResampleOutput kind,
                           const params::ResultSettings& settings, const params::KeyLines& keys,
                           const WarpSource* source)
    : whole(stem, grid.stated, kind, settings, keys, source), frame(whole) {
  frame.header.grid = seen_frame(grid, settings.use_direction_cosines, keys.file);
  frame.header.time.reset();
  whole.header.time = grid.fourth;
  if (kind != ResampleOutput::image) {
    frame.header.channels = channels_of(kind, grid.dimension());
    whole.header.channels = frame.header.channels + (kind == ResampleOutput::displacement ? 1 : 0);
  }
  try {
    io::check_writable(whole.file, whole.header);
  } catch (const OutputError& error) {
    throw InputError(fmt::format("{}: {}", keys.locate("ResultImageFormat"), error.what()));
  }
}

Operation SeriesOutput::outline(const Chain& chain, const WarpSource* source) const {
  const bool image = frame.output == ResampleOutput::image;
  std::int64_t held = source != nullptr ? source->bytes() : 0;
  if (!io::writes_in_pieces(whole.file, whole.settings.compress))
    held += whole.header.voxel_count() * whole.header.channels * std::int64_t{sizeof(double)};
  Operation each =
      frame.outline(chain, image ? std::optional(series_grid(source->header).frame()) : std::nullopt, held);
  const auto frames = static_cast<double>(series_grid(whole.header).time().count);
  each.core_seconds *= frames;
  each.gpu_seconds *= frames;
  return each;
}

void SeriesOutput::write(const StackChain& stacks, const WarpSource* source, Run& run) const {
  const TimeAxis time = series_grid(whole.header).time();
  std::vector<WarpSource> frames;
  if (frame.output == ResampleOutput::image)
    frames = source->frames(
        seen_frame(series_grid(source->header), frame.settings.use_direction_cosines, source->file));
  run.write_image(whole, [&](VoxelSink& sink) {
    FieldWithTime field(sink, frame.header.grid.dimension);
    for (std::int64_t number = 0; number < time.count; ++number) {
      frame.make(run.context(), chain_at(stacks, time.at(number)), frames.empty() ? nullptr : &frames[number],
                 frame.output == ResampleOutput::displacement ? field : sink);
    }
  });
}

}  // namespace voxwarp::cli
