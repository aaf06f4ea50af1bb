#include "job/steps.h"

#include <fmt/core.h>

#include <cmath>

#include "core/limits.h"
#include "job/result_values.h"
#include "registration/background.h"
#include "registration/series.h"
#include "results/image_output.h"

namespace voxwarp::library {
namespace {

bool is_motion_preset(const Step& step) {
  const auto* preset = std::get_if<PresetSettings>(&step);
  return preset != nullptr && preset->preset == Preset::motion;
}

PresetOptions options_of(const PresetSettings& settings) {
  return {.kind = static_cast<PresetOptions::Kind>(settings.preset),
          .best = settings.quality == Quality::best,
          .smoothness = settings.smoothness,
          .allow_mirror = settings.allow_mirror};
}

DenseOptions options_of(const DenseSettings& settings) {
  const auto count = static_cast<int>(settings.iterations.size());
  if (count < 1 || count > kMaxLevels)
    throw InputError(fmt::format("a dense stage has 1 to {} levels, not {}", kMaxLevels, count));
  DenseOptions options{.symmetric = settings.symmetric};
  for (const int iterations : settings.iterations) {
    DenseLevel& level = options.levels.emplace_back();
    level.halvings = count - static_cast<int>(options.levels.size());
    level.iterations = iterations;
    level.regulariser.update_mm = std::ldexp(settings.update_sigma, level.halvings);
    level.regulariser.field_mm = std::ldexp(settings.field_sigma, level.halvings);
    level.channels.clear();
    for (const DenseSettings::Channel& channel : settings.channels)
      level.channels.push_back({channel.pair, static_cast<DenseSimilarity>(channel.measure), channel.weight});
  }
  return options;
}

/// Adds one step after another.
class StepReader {
 public:
  StepReader(Steps& steps, const io::ImageHeader& fixed, const WarpSource& moving, Warnings& warnings)
      : steps_(steps), fixed_(fixed), moving_(moving), warnings_(warnings) {}

  void add(const Step& step, bool of_series, bool is_last) {
    if (const auto* stage = std::get_if<Stage>(&step)) {
      add_stage(*stage, of_series);
    } else if (is_motion_preset(step)) {
      add_motion_preset(std::get<PresetSettings>(step));
    } else if (of_series) {
      throw UsageError("a series takes stages, or the preset for motion, and no other step");
    } else if (const auto* preset = std::get_if<PresetSettings>(&step)) {
      add_keyless({options_of(*preset)}, preset->preset == Preset::deformable ? 2 : 1, "the preset", is_last);
    } else if (const auto* ants = std::get_if<AntsStage>(&step)) {
      add_ants_stage(*ants, is_last);
    } else {
      add_keyless({options_of(std::get<DenseSettings>(step))}, 1, "the dense stage", is_last);
    }
    ++step_;
  }

 private:
  template <class Options>
  void join_stages(const Options& options) {
    if (steps_.parts.empty() || !std::holds_alternative<std::vector<Options>>(steps_.parts.back().options))
      steps_.parts.push_back({std::vector<Options>(), steps_.files.size()});
    std::get<std::vector<Options>>(steps_.parts.back().options).push_back(options);
  }

  void add_stage(const Stage& stage, bool of_series) {
    params::KeyValues keys = Internals::of(stage).keys;
    if (keys.file.empty()) keys.file = fmt::format("stage {}", step_);
    params::ParameterFile file;
    if (of_series) {
      const SeriesGrid series{fixed_.grid, fixed_.time};
      params::SeriesParameters read =
          params::parse_series_parameters(keys, series.dimension(), series.time());
      join_stages(read.stage);
      file = std::move(read.file);
    } else {
      file = params::parse_parameters(keys, fixed_.grid.dimension);
      join_stages(file.stage);
    }
    append(warnings_, file.warnings);
    steps_.origins.push_back({step_, true, fmt::format("{}.{}", file.result.name, steps_.files.size())});
    steps_.files.push_back(std::move(file));
  }

  /// The transform files ask for float, which suits whichever image they are later applied to. The result
  /// image is written as the moving image was, but without loss.
  void add_keyless(Steps::Part part, int links, const char* name, bool is_last) {
    const fs::path& source = moving_.input.file;
    params::ParameterFile file{.result = {.warp = {.pixel_type = PixelType::float32}}, .keys = {name}};
    file.result.warp.fills_with_background = true;
    file.result.format = format_among(source, {"nii.gz", "mha", "mhd", "nrrd"}).value_or("nii");
    params::ResultSettings image = file.result;
    image.warp.pixel_type = moving_.header.pixel_type;
    if (fixed_.grid.dimension == 2 && format_among(source, {"png", "jpg", "jpeg"})) image.format = "png";
    image.format = tiff_like(source, moving_.header).value_or(image.format);
    part.first_link = steps_.files.size();
    steps_.parts.push_back(std::move(part));
    for (int link = 1; link <= links; ++link) {
      file.write_result = is_last && link == links;
      steps_.origins.push_back({step_, false, fmt::format("result.{}", steps_.files.size()), image});
      steps_.files.push_back(file);
    }
  }

  void add_ants_stage(const AntsStage& stage, bool is_last) {
    using Stages = std::vector<AntsStage>;
    if (steps_.parts.empty() || !std::holds_alternative<Stages>(steps_.parts.back().options))
      add_keyless({Stages()}, 1, "the ANTs stages", is_last);
    std::get<Stages>(steps_.parts.back().options).push_back(stage);
    steps_.files.back().write_result = is_last;
  }

  void add_motion_preset(const PresetSettings& settings) {
    if (settings.quality != Quality::fast || settings.smoothness || settings.allow_mirror)
      throw UsageError("the preset for motion has no quality, no smoothness and no mirror");
    const io::ImageHeader& header = moving_.header;
    const fs::path& source = moving_.input.file;
    params::ParameterFile file{.keys = {"--preset motion"}};
    params::ResultSettings& result = file.result;
    result.use_direction_cosines = SeriesGrid{fixed_.grid, fixed_.time}.is_upright() &&
                                   SeriesGrid{header.grid, header.time}.is_upright();
    if (!result.use_direction_cosines) {
      warnings_.push_back(
          input_name(moving_.input) +
          ": its direction matrix tilts or reverses the last axis, which is taken for time, so "
          "motion is given along the image's own axes");
    }
    result.format = tiff_like(source, header).value_or(format_like(source));
    result.warp.pixel_type = header.pixel_type;
    result.warp.fills_with_background = true;
    // It loses nothing, and Debian's transformix reads 4D images of no other type.
    if (!source.empty() && fixed_.time &&
        (size_of(header.pixel_type) == 1 || header.pixel_type == PixelType::int16))
      result.fixed_internal_type = result.warp.internal_type = PixelType::int16;
    const FrameLayout layout =
        FrameLayout::of_series(fixed_, result.use_direction_cosines, input_name(moving_.input));
    const std::vector<SeriesStage> stages = motion_preset(layout.frame, layout.time);
    for (const SeriesStage& stage : stages) {
      join_stages(stage);
      file.write_result = &stage == &stages.back();
      steps_.origins.push_back({step_, false, "result", result});
      steps_.files.push_back(file);
    }
  }

  Steps& steps_;
  const io::ImageHeader& fixed_;
  const WarpSource& moving_;
  Warnings& warnings_;
  int step_ = 0;
};

}  // namespace

bool is_series_job(const Job& job) {
  return std::ranges::any_of(job.steps,
                             [](const Step& step) {
                               const auto* stage = std::get_if<Stage>(&step);
                               return stage != nullptr ? params::is_for_series(Internals::of(*stage).keys)
                                                       : is_motion_preset(step);
                             }) ||
         (!job.fixed.empty() && job.fixed.front().frame_spacing);
}

Steps::Steps(const Job& job, const io::ImageHeader& fixed, const WarpSource& moving, Warnings& warnings) {
  const bool of_series = is_series_job(job);
  std::vector<Step> given = job.steps;
  if (given.empty()) given.emplace_back(PresetSettings{of_series ? Preset::motion : Preset::deformable});
  if (given.size() > 1 && std::ranges::any_of(given, is_motion_preset))
    throw UsageError("the preset for motion must be a job's only step");
  StepReader reader(*this, fixed, moving, warnings);
  for (const Step& step : given) reader.add(step, of_series, &step == &given.back());
  append(warnings, params::share_first_settings(files));
  for (std::size_t link = 0; link < files.size(); ++link) {
    params::ResultSettings& image = origins[link].image;
    if (origins[link].is_stage) image = files[link].result;
    image.warp.internal_type = first().warp.internal_type;
  }
}

bool Steps::wants(std::size_t link, bool params::LevelOutputs::*output) const {
  return std::ranges::any_of(files[link].outputs.levels, std::mem_fn(output));
}

bool Steps::takes_landmarks() const {
  return std::ranges::any_of(parts, [](const Part& part) {
    const auto* stages = std::get_if<std::vector<StageOptions>>(&part.options);
    return stages != nullptr && std::ranges::any_of(*stages, &StageOptions::takes_landmarks);
  });
}

void Steps::give_landmarks(const Landmarks& landmarks) {
  for (Part& part : parts) {
    auto* stages = std::get_if<std::vector<StageOptions>>(&part.options);
    if (stages == nullptr) continue;
    for (StageOptions& each : *stages) {
      if (each.takes_landmarks()) each.landmarks = landmarks;
    }
  }
}

Warnings Steps::settle_results(const WarpSource& moving, const LoadedFrames& loaded) {
  Warnings warnings;
  const Frames voxels = moving.header.channels == 1 ? loaded.frames : Frames();
  std::optional<float> background;
  std::optional<PixelType> open_type;
  for (std::size_t link = 0; link < files.size(); ++link) {
    params::ResultSettings& stated = files[link].result;
    params::ResultSettings& image = origins[link].image;
    if (stated.warp.fills_with_background) {
      if (!background) background = background_of(*loaded.frames.front());
      stated.warp.default_value = image.warp.default_value = *background;
    }
    if (!origins[link].is_stage) continue;
    if (image.pixel_type_is_open) {
      if (!open_type) open_type = open_pixel_type(loaded.stored_type, voxels);
      image.warp.pixel_type = image.warp.rays ? kSumType : *open_type;
    } else if (files[link].write_result && !voxels.empty()) {
      append(warnings, check_rounding(image.warp, loaded.stored_type, voxels, files[link].keys));
    }
    stated.warp.pixel_type = image.warp.pixel_type;
    stated.pixel_type_is_open = false;
  }
  return warnings;
}

}  // namespace voxwarp::library
