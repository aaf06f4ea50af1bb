#include "series/job.h"

#include <fmt/core.h>

#include "series/series.h"

namespace voxwarp::cli {
namespace {

void check_series_flags(const RegisterArguments& arguments) {
  for (const auto* list :
       {&arguments.fixed, &arguments.moving, &arguments.fixed_masks, &arguments.moving_masks}) {
    if (list->size() > 1) throw UsageError("a series takes no numbered images or masks, such as -f1");
  }
  if (!arguments.fixed_points.empty() || !arguments.moving_points.empty())
    throw UsageError("a series takes no landmarks; remove -fp and -mp");
  if (arguments.report || !arguments.scores.fixed_landmarks.empty() ||
      !arguments.scores.moving_labels.empty()) {
    throw UsageError(
        "--report, landmarks and labels are for a pair of images; a series writes motion.csv instead");
  }
}

std::vector<params::SeriesParameters> preset_for(const SeriesGrid& fixed, const WarpSource& source,
                                                 Run& run) {
  const bool upright = fixed.is_upright() && series_grid(source.header).is_upright();
  if (!upright) {
    run.warn({source.file.string() +
              ": its direction matrix tilts or reverses the last axis, which is taken for "
              "time, so motion is given along the image's own axes"});
  }
  std::vector<params::SeriesParameters> stages =
      params::motion_preset(seen_frame(fixed, upright, source.file), fixed.time());
  const bool is_tiff = source.file.extension() == ".tif" || source.file.extension() == ".tiff";
  for (params::SeriesParameters& each : stages) {
    params::ResultSettings& result = each.file.result;
    result.use_direction_cosines = upright;
    result.format = is_tiff ? "tif" : format_like(source.file);
    // It loses nothing, and Debian's transformix reads 4D images of no other type.
    if (fixed.fourth &&
        (size_of(source.header.pixel_type) == 1 || source.header.pixel_type == PixelType::int16))
      result.fixed_internal_type = result.warp.internal_type = PixelType::int16;
    result.warp.pixel_type = source.header.pixel_type;
  }
  return stages;
}

/// A mask is one image for all frames, or a series itself.
struct MaskFile {
  MaskFile(const fs::path& file, const SeriesJob& job) {
    const io::ImageHeader header = io::read_header(file, io::Frames4D::piled);
    const bool directed = job.plan.first().use_direction_cosines;
    const bool is_series = header.time || header.grid.dimension > job.fixed.dimension();
    grid = is_series ? seen_frame(series_grid(header), directed, file) : as_seen(header.grid, directed);
    count = is_series ? series_grid(header).time().count : 1;
    if (count != 1 && count != job.fixed.time().count) {
      throw InputError(fmt::format("{}: the mask has {} frames, and the series has {}", file.string(), count,
                                   job.fixed.time().count));
    }
  }

  Grid grid;
  std::int64_t count;
};

Frames load_mask_frames(const fs::path& file, const Grid& grid, Run& run) {
  const io::LoadedImage loaded = io::read_image(file, io::Frames4D::piled);
  run.warn(loaded.warnings);
  return frames_of(loaded.image, grid);
}

std::shared_ptr<const Mask> union_of(const Frames& frames) {
  Image any(frames.front()->grid);
  std::fill_n(any.voxels.data(), any.voxels.size(), 0.0F);
  for (const auto& frame : frames) {
    for (std::size_t i = 0; i < any.voxels.size(); ++i)
      any.voxels[i] = frame->voxels[i] != 0 ? 1 : any.voxels[i];
  }
  return std::make_shared<Mask>(any);
}

}  // namespace

bool is_series_job(const RegisterArguments& arguments) {
  const auto asks_for_one = [](const fs::path& file) {
    try {
      return params::is_for_series(params::read_parameter_keys(file));
    } catch (const InputError&) {
      return false;  // Whichever job reads it next reports that.
    }
  };
  return arguments.motion ||
         std::any_of(arguments.parameters.begin(), arguments.parameters.end(), asks_for_one);
}

SeriesJob::SeriesJob(const RegisterArguments& given, Run& run) : arguments(given) {
  const Timers::Scope timer(run.timers(), "reading");
  check_series_flags(arguments);
  const fs::path& fixed_file = arguments.fixed.front();
  fixed = series_grid(read_series_header(fixed_file));
  source.file = arguments.moving.empty() ? fixed_file : arguments.moving.front();
  source.header = read_series_header(source.file);
  const SeriesGrid moving = series_grid(source.header);
  const TimeAxis time = fixed.time();
  if (moving.dimension() != fixed.dimension() || moving.time().count != time.count) {
    throw InputError(
        fmt::format("-f has {} {}D frames and -m has {} {}D frames; give the same series for both",
                    time.count, fixed.dimension(), moving.time().count, moving.dimension()));
  }

  std::vector<params::SeriesParameters> read;
  if (is_preset()) read = preset_for(fixed, source, run);
  for (const fs::path& file : arguments.parameters)
    read.push_back(
        params::parse_series_parameters(params::read_parameter_keys(file), fixed.dimension(), time));
  plan = params::SeriesStages(read);
  run.warn(plan.warnings);
  for (const params::ParameterFile& file : plan.files) run.report().parameter_files.push_back(file.keys.file);
  if (!arguments.initial.empty()) {
    initial = params::read_series_transform_file(arguments.initial, fixed.dimension());
    run.warn(initial.file.warnings);
  }
  run.protect(inputs_of(arguments));
  run.protect(initial.file.files);

  const bool directed = plan.first().use_direction_cosines;
  grids = {{seen_frame(fixed, directed, fixed_file), seen_frame(moving, directed, source.file)}, time};
  if (!arguments.fixed_masks.empty())
    grids.frame.fixed_mask = MaskFile(arguments.fixed_masks.front(), *this).grid;
  if (!arguments.moving_masks.empty()) {
    const MaskFile mask(arguments.moving_masks.front(), *this);
    grids.frame.moving_mask = mask.grid;
    grids.moving_masks = mask.count;
  }
}

SeriesInput SeriesJob::load(Run& run) {
  SeriesInput series{grids.frame.fixed, grids.time};
  run.read([&] {
    // Masks first: each is a series of floats while it is read.
    if (grids.frame.fixed_mask)
      series.fixed_mask =
          union_of(load_mask_frames(arguments.fixed_masks.front(), *grids.frame.fixed_mask, run));
    if (grids.frame.moving_mask) {
      for (const auto& frame :
           load_mask_frames(arguments.moving_masks.front(), *grids.frame.moving_mask, run))
        series.moving_masks.push_back(std::make_shared<Mask>(*frame));
    }
    const bool grey = source.header.channels == 1;
    if (!grey)
      series.frames = frames_of(io::read_image(source.file, io::Frames4D::piled).image, grids.frame.moving);
    std::vector<std::string> heard = source.load(plan.first());
    if (grey) series.frames = frames_of(source.channels.front(), grids.frame.moving);
    return heard;
  });
  return series;
}

}  // namespace voxwarp::cli
