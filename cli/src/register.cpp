#include <fmt/core.h>

#include "io/text_file.h"
#include "params/transform_file.h"
#include "run.h"

namespace voxwarp::cli {
namespace {

/// Everything is read and checked before any voxel is, and nothing is written until every stage has
/// succeeded.
class Registration {
 public:
  Registration(const RegisterArguments& arguments, Console& console)
      : arguments_(arguments), run_("register", arguments.compute, console) {
    const Timers::Scope timer(run_.timers(), "reading");
    fixed_ = io::read_header(arguments.fixed).grid;
    for (const fs::path& file : arguments.parameters) {
      files_.push_back(params::read_parameter_file(file, fixed_.dimension));
      stages_.push_back(files_.back().stage);
      run_.warn(files_.back().warnings);
      run_.report().parameter_files.push_back(file.string());
    }
    share_first_stage_settings();
    if (!arguments.initial.empty()) read_initial();
  }

  std::optional<Chain> run() {
    try {
      const auto with_device = std::find_if(files_.begin(), files_.end(),
                                            [](const auto& file) { return file.device.has_value(); });
      if (!run_.start(outline(), with_device != files_.end() ? with_device->device : std::nullopt))
        return std::nullopt;
      return align_and_write();
    } catch (const SettingError& error) {
      throw InputError(fmt::format("{}: {}", files_[error.stage()].keys.locate(error.key()), error.what()));
    }
  }

 private:
  const params::ResultSettings& first() const { return files_.front().result; }
  fs::path transform_file(std::size_t stage) const {
    return arguments_.compute.out / fmt::format("TransformParameters.{}.txt", stage);
  }

  /// The images are loaded once, so the first file decides how.
  void share_first_stage_settings() {
    for (params::ParameterFile& file : files_) {
      const auto share = [&](auto& own, const auto& firsts, const char* key) {
        if (std::exchange(own, firsts) == firsts || !file.keys.lines.contains(key)) return;
        run_.warn({fmt::format("{}: {} differs from the first parameter file's, which holds for every stage",
                               file.keys.locate(key), key)});
      };
      share(file.result.use_direction_cosines, first().use_direction_cosines, "UseDirectionCosines");
      share(file.result.fixed_internal_type, first().fixed_internal_type, "FixedInternalImagePixelType");
      share(file.result.warp.internal_type, first().warp.internal_type, "MovingInternalImagePixelType");
    }
  }

  void read_initial() {
    params::TransformFile initial = params::read_transform_file(arguments_.initial, fixed_.dimension);
    run_.warn(initial.warnings);
    initial_ = std::move(initial.chain);
    for (std::size_t stage = 0; stage < files_.size(); ++stage) {
      for (const fs::path& source : initial.files) {
        std::error_code absent;
        if (!fs::equivalent(source, transform_file(stage), absent)) continue;
        throw InputError(fmt::format(
            "{}: -t0 needs this file, and the run would overwrite it; choose another -out", source.string()));
      }
    }
    // A path that a transform file cannot carry is better refused now than after the run.
    params::format_transform_file(transform_file(0),
                                  {LinearLink::identity(LinearKind::translation, fixed_.dimension)},
                                  arguments_.initial, fixed_, first());
  }

  std::vector<Operation> outline() {
    const Timers::Scope timer(run_.timers(), "reading");
    const auto grid_of = [&](const fs::path& file) {
      return file.empty() ? std::nullopt
                          : std::optional(as_seen(io::read_header(file).grid, first().use_direction_cosines));
    };
    const PairGrids grids{as_seen(fixed_, first().use_direction_cosines), *grid_of(arguments_.moving),
                          grid_of(arguments_.fixed_mask), grid_of(arguments_.moving_mask)};
    const RegistrationOutline outline = outline_registration({&grids, 1}, initial_, stages_);
    std::vector<Operation> operations;
    for (const auto& levels : outline.stages)
      operations.insert(operations.end(), levels.begin(), levels.end());
    for (std::size_t stage = 0; stage < files_.size(); ++stage) {
      const params::ParameterFile& file = files_[stage];
      if (!file.write_result) continue;
      const ImageOutput output(arguments_.compute.out / fmt::format("{}.{}", file.result.name, stage), fixed_,
                               ResampleOutput::image, file.result, file.keys);
      // The fixed image is gone by then.
      operations.push_back(
          output.outline(up_to(stage, outline.shapes), grids.moving, grids.moving.count() * kFloatBytes));
      outputs_.emplace(stage, output);
    }
    return operations;
  }

  Chain up_to(std::size_t stage, const Chain& chain) const {
    return {chain.begin(), chain.begin() + static_cast<std::ptrdiff_t>(initial_.size() + stage + 1)};
  }

  Chain align_and_write() {
    std::array<ImageInput, 4> inputs{{{arguments_.fixed, first().fixed_internal_type},
                                      {.file = arguments_.fixed_mask, .is_mask = true},
                                      {arguments_.moving, first().warp.internal_type},
                                      {.file = arguments_.moving_mask, .is_mask = true}}};
    run_.read(inputs, first().use_direction_cosines);
    const std::shared_ptr<const Image> moving = inputs[2].image;
    Chain chain = run_.engine().align(
        std::array{ImagePair{std::move(inputs[0].image), moving, inputs[1].mask, inputs[3].mask}}, initial_,
        stages_);
    write_transforms(chain);
    if (!outputs_.empty()) outputs_.rbegin()->second.last_use_of_moving = true;
    for (const auto& output : outputs_) run_.write_image(output.second, up_to(output.first, chain), moving);
    run_.finish();
    return chain;
  }

  void write_transforms(const Chain& chain) {
    const Timers::Scope timer(run_.timers(), "writing");
    // A file that a later one links to is written, whatever it asks for itself.
    std::size_t count = files_.size();
    while (count > 0 && !files_[count - 1].write_transform) --count;
    std::vector<io::TextFile> texts;
    for (std::size_t stage = 0; stage < count; ++stage) {
      const fs::path file = transform_file(stage);
      const fs::path before = stage == 0 ? arguments_.initial : transform_file(stage - 1);
      texts.push_back({file, params::format_transform_file(file, chain[initial_.size() + stage], before,
                                                           fixed_, files_[stage].result)});
      run_.report().files.push_back(file.filename().string());
    }
    io::write_texts(texts);
    if (std::error_code absent; count > 0 && fs::exists(transform_file(count), absent)) {
      run_.warn({fmt::format("{} is left from an earlier run, and now links to this run's stages; delete it",
                             transform_file(count).string())});
    }
  }

  const RegisterArguments& arguments_;
  Run run_;
  Grid fixed_;  ///< As the file states it.
  std::vector<params::ParameterFile> files_;
  std::vector<StageOptions> stages_;
  Chain initial_;
  std::map<std::size_t, ImageOutput> outputs_;  ///< By stage.
};

}  // namespace

std::optional<Chain> run(const RegisterArguments& arguments, Console& console) {
  return Registration(arguments, console).run();
}

}  // namespace voxwarp::cli
