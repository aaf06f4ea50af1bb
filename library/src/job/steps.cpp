#include "job/steps.h"

#include <fmt/core.h>

#include <cmath>

#include "core/limits.h"
#include "core/text.h"
#include "job/result_values.h"
#include "registration/background.h"
#include "registration/series.h"
#include "results/image_output.h"

namespace voxwarp::library {
namespace {

bool is_series_preset(const Step& step) {
  const auto* preset = std::get_if<PresetSettings>(&step);
  return preset != nullptr && (preset->preset == Preset::motion || preset->preset == Preset::sections);
}

/// Refuses a setting that the preset would pass over.
void check_applies(const PresetSettings& settings) {
  constexpr std::array kNames{"rigid",       "affine",     "deformable", "motion",
                              "translation", "similarity", "sections"};
  const bool of_motion = settings.preset == Preset::motion, of_pair = !is_series_preset(settings);
  for (const auto& [flag, is_given, applies] :
       {std::tuple("--quality", settings.quality != Quality::fast, !of_motion),
        {"--smoothness", settings.smoothness.has_value(), of_pair},
        {"--allow-mirror", settings.allow_mirror, of_pair && settings.preset != Preset::translation},
        {"--symmetric", settings.symmetric, of_pair},
        {"--restrict", !settings.restrict_to.empty(), of_pair},
        {"--weights", !settings.weights.empty(), of_pair},
        {"--all-channels", settings.all_channels, of_pair},
        {"--motion", settings.motion != Motion::automatic, of_motion},
        {"--reference", settings.reference.has_value(), !of_pair}}) {
    if (is_given && !applies)
      throw UsageError(fmt::format("{} does not apply to --preset {}", flag,
                                   kNames.at(static_cast<std::size_t>(settings.preset))));
  }
}

/// None if they leave every axis free.
std::vector<Vec3> axes_named(const std::string& given, const Grid& fixed) {
  std::string letters = lower_case(given);
  std::erase(letters, ',');
  std::ranges::sort(letters);
  const bool of_voxels = letters.find_first_of("ijk") != std::string::npos;
  const std::string names = std::string(of_voxels ? "ijk" : "xyz").substr(0, fixed.dimension);
  if (!std::ranges::includes(names, letters) || letters.empty() != given.empty()) {
    throw UsageError(fmt::format(
        "--restrict {} is unknown; name the axes along which points may move: some of {} for the physical "
        "ones, "
        "or of {} for the fixed image's own",
        excerpt(given), std::string_view("xyz", fixed.dimension), std::string_view("ijk", fixed.dimension)));
  }
  std::vector<Vec3> axes;
  for (const char letter : letters == names ? "" : letters)
    axes.emplace_back((of_voxels ? fixed.direction : Mat3::Identity()).col(letter - names.front()));
  return axes;
}

PresetOptions options_of(const PresetSettings& settings, const Grid& fixed, std::size_t pairs) {
  using Kind = PresetOptions::Kind;
  const std::vector<double>& weights = settings.weights;
  if (!weights.empty() && weights.size() != pairs) {
    throw UsageError(
        fmt::format("--weights has {} number{}, and needs one for each of the {} pairs of images",
                    weights.size(), weights.size() == 1 ? "" : "s", pairs));
  }
  if (!std::ranges::all_of(weights, [](double weight) { return weight >= 0 && weight <= 1e12; }))
    throw UsageError("--weights must be from 0 to 1e12");
  if (!weights.empty() && weights.front() == 0)
    throw UsageError("the first pair gives the result and the verdict, so its weight must be above 0");
  return {.kind = settings.preset == Preset::translation  ? Kind::translation
                  : settings.preset == Preset::similarity ? Kind::similarity
                                                          : static_cast<Kind>(settings.preset),
          .best = settings.quality == Quality::best,
          .smoothness = settings.smoothness,
          .allow_mirror = settings.allow_mirror,
          .symmetric = settings.symmetric,
          .free_axes = axes_named(settings.restrict_to, fixed),
          .weights = weights};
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
  StepReader(Steps& steps, const io::ImageHeader& fixed, const WarpSource& moving, std::size_t pairs,
             Warnings& warnings)
      : steps_(steps), fixed_(fixed), moving_(moving), pairs_(pairs), warnings_(warnings) {}

  void add(const Step& step, bool of_series, bool is_last) {
    const auto* preset = std::get_if<PresetSettings>(&step);
    if (preset != nullptr) check_applies(*preset);
    if (const auto* stage = std::get_if<Stage>(&step)) {
      add_stage(*stage, of_series);
    } else if (is_series_preset(step)) {
      add_series_preset(*preset);
    } else if (of_series) {
      throw UsageError("a series takes stages, or the preset for motion or for sections, and no other step");
    } else if (preset != nullptr) {
      add_keyless({options_of(*preset, fixed_.grid, pairs_)}, preset->preset == Preset::deformable ? 2 : 1,
                  "the preset", is_last);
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

  void add_series_preset(const PresetSettings& settings) {
    const bool of_sections = settings.preset == Preset::sections;
    if (of_sections && fixed_.time)
      throw InputError(input_name(moving_.input) +
                       ": is 4D; sections are the planes of a 3D stack, or a folder of pictures");
    const io::ImageHeader& header = moving_.header;
    const fs::path& source = moving_.input.file;
    params::ParameterFile file{.keys = {of_sections ? "--preset sections" : "--preset motion"}};
    params::ResultSettings& result = file.result;
    result.use_direction_cosines = SeriesGrid{fixed_.grid, fixed_.time}.is_upright() &&
                                   SeriesGrid{header.grid, header.time}.is_upright();
    if (!result.use_direction_cosines && !of_sections) {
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
    if (settings.reference && (*settings.reference < 0 || *settings.reference >= layout.time.count)) {
      throw InputError(fmt::format("--reference {} is not among the {}, which are 0 to {}",
                                   *settings.reference, of_sections ? "sections" : "frames",
                                   layout.time.count - 1));
    }
    if (of_sections) {
      steps_.parts.push_back({SectionOptions{settings.reference, settings.quality == Quality::best}});
      steps_.origins.push_back({step_, false, "result", result});
      steps_.files.push_back(file);
      return;
    }
    std::vector<SeriesStage> stages = motion_preset(layout.frame, layout.time);
    if (settings.motion == Motion::rigid) stages.pop_back();
    for (SeriesStage& stage : stages) {
      stage.reference = settings.reference;
      join_stages(stage);
      file.write_result = &stage == &stages.back();
      steps_.origins.push_back({step_, false, "result", result});
      steps_.files.push_back(file);
    }
  }

  Steps& steps_;
  const io::ImageHeader& fixed_;
  const WarpSource& moving_;
  std::size_t pairs_;
  Warnings& warnings_;
  int step_ = 0;
};

}  // namespace

bool is_series_job(const Job& job) {
  return std::ranges::any_of(job.steps,
                             [](const Step& step) {
                               const auto* stage = std::get_if<Stage>(&step);
                               return stage != nullptr ? params::is_for_series(Internals::of(*stage).keys)
                                                       : is_series_preset(step);
                             }) ||
         (!job.fixed.empty() && job.fixed.front().frame_spacing);
}

Steps::Steps(const Job& job, const io::ImageHeader& fixed, const WarpSource& moving, Warnings& warnings) {
  const bool of_series = is_series_job(job);
  std::vector<Step> given = job.steps;
  if (given.empty()) given.emplace_back(PresetSettings{of_series ? Preset::motion : Preset::deformable});
  if (given.size() > 1 && std::ranges::any_of(given, is_series_preset))
    throw UsageError("a preset for a series must be a job's only step");
  const std::size_t pairs =
      std::max({job.fixed.size(), job.moving.size(), job.fixed_masks.size(), job.moving_masks.size()});
  StepReader reader(*this, fixed, moving, pairs, warnings);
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

bool Steps::has_preset() const {
  return std::ranges::any_of(
      parts, [](const Part& part) { return std::holds_alternative<PresetOptions>(part.options); });
}

bool Steps::takes_landmarks() const {
  return has_preset() || std::ranges::any_of(parts, [](const Part& part) {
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
