// A registration, of a pair or of a series, from its plan to its result.
#include "job/registration.h"

#include <fmt/format.h>

#include "job/recorder.h"
#include "measures/scoring.h"
#include "registration/ants.h"
#include "registration/background.h"
#include "report/series_pictures.h"

namespace voxwarp::library {
namespace {

class Registration {
 public:
  Registration(const Job& job, const Chain* found, Run& run)
      : job_(job),
        found_(found),
        run_(run),
        plan_(job, run),
        steps_(plan_.steps),
        transforms_(run.contents().transform_files.emplace(steps_.files, plan_.fixed, plan_.moving.layout,
                                                           plan_.initial, job)),
        recorder_(steps_, transforms_, run),
        scoring_(plan_, run),
        source_(plan_.moving) {}

  void run() {
    if (!run_.start(outline(), params::device_asked_for(steps_.files), &recorder_)) return;
    plan_.choose_channels(run_);
    run_.record().provenance = {InputRecord::of(plan_.job.fixed.front(), plan_.fixed_header.level),
                                InputRecord::of(plan_.moving.input, source_.header.level),
                                plan_.fixed.directed, plan_.is_series};
    scoring_.load();
    LoadedImages images = plan_.load(run_);
    run_.warn(plan_.steps.settle_results(source_, images.moving));
    for (std::size_t link = 0; link < steps_.files.size(); ++link)
      transforms_.set_result(link, steps_.files[link].result);
    try {
      align(images);
    } catch (const RegistrationError& error) {
      record_failure(images, error.what());
      throw;
    }
    keep_transforms();
    draw(images);
    if (folder() != nullptr) write_transforms();
    try {
      make_images(std::move(images));
    } catch (const OutputError& error) {
      salvage_transforms(error);
    }
    run_.finish();
  }

 private:
  using LevelOutputs = params::LevelOutputs;

  ResultsFolder* folder() const { return run_.folder(); }
  StackChain& stacks() const { return run_.contents().stacks; }

  ImageOutput result_output(std::size_t link, const std::string& tag = "") const {
    const Steps::Origin& origin = steps_.origins[link];
    return {job_.folder / (origin.image_stem + tag),
            plan_.fixed,
            ResampleOutput::image,
            origin.image,
            steps_.files[link].keys,
            &source_};
  }

  ImageOutput placed_result(std::size_t link, const Affine& fixed_to_moving, const WarpSource& source) const {
    const Steps::Origin& origin = steps_.origins[link];
    return ImageOutput::placed(job_.folder / origin.image_stem, fixed_to_moving, plan_.fixed, origin.image,
                               steps_.files[link].keys, source);
  }

  ImageOutput pyramid_output(const std::string& name, std::size_t link, const Grid& grid) const {
    const params::ParameterFile& file = steps_.files[link];
    return {job_.folder / name, FrameLayout::of_image({grid}, true), ResampleOutput::image, file.result,
            file.keys};
  }

  /// What makes Result::image.
  Resampling result_in_memory(PixelType stored) const {
    Resampling made{"result", plan_.fixed, ResampleOutput::image, steps_.files.back().result.warp};
    made.apply(*job_.warp);
    // A file's doubles have become floats on loading, and an X-ray image is a sum.
    const bool is_float = made.options.rays || (stored == PixelType::float64 && !source_.input.file.empty() &&
                                                !source_.are_labels);
    made.options.pixel_type = is_float ? PixelType::float32 : stored;
    return made;
  }

  std::vector<Operation> outline() {
    const Timers::Scope timer(run_.timers(), "reading");
    const RegistrationOutline outline = plan_.outline();
    std::vector<Operation> operations = outline.operations();
    const StackChain shapes = stacks_of(outline.shapes);
    if (job_.header_only && (plan_.is_series || !is_linear(outline.shapes))) {
      throw UsageError(
          "--header-only needs a linear result of a pair, since a header holds no more; give --preset rigid, "
          "for example");
    }
    if (folder() != nullptr) transforms_.check(*folder());
    if (const auto* last = std::get_if<PresetOptions>(&steps_.parts.back().options);
        folder() != nullptr && last != nullptr && last->symmetric) {
      for (const char* ending : {"0.txt", "1.txt", "1.field.mha"})
        folder()->check(fmt::format("{}.{}", kInverseStem, ending));
    }
    warn_of_directions();
    for (std::size_t link = 0; folder() != nullptr && link < steps_.files.size(); ++link) {
      if (steps_.wants(link, &LevelOutputs::pyramids) && !plan_.is_series)
        pyramid_output("FixedImagePyramid0", link, plan_.fixed_header.grid);
      const bool is_written = steps_.files[link].write_result;
      if (!is_written && !steps_.wants(link, &LevelOutputs::result) &&
          !steps_.wants(link, &LevelOutputs::result_each_iteration)) {
        continue;
      }
      const ImageOutput output = job_.header_only ? placed_result(link, {}, source_) : result_output(link);
      is_written ? run_.plan_output(output) : run_.warn(output.warnings);
      // The other images are gone by then.
      operations.push_back(output.outline(chain_at(plan_.up_to(link, shapes), 0), &source_));
      needs_source_ = true;
    }
    if (job_.warp)
      operations.push_back(
          result_in_memory(source_.header.pixel_type).outline(outline.shapes, &source_, 2 * source_.bytes()));
    scoring_.outline(outline.shapes, operations);
    return operations;
  }

  void warn_of_directions() {
    const bool turned = !plan_.fixed_header.grid.direction.isIdentity(1e-6) ||
                        !source_.header.grid.direction.isIdentity(1e-6);
    const bool exchanges = plan_.initial.is_itk || std::ranges::any_of(steps_.files, [](const auto& file) {
                             return !file.outputs.itk_ending.empty();
                           });
    if (!exchanges || !turned || plan_.fixed.directed || plan_.is_series) return;
    run_.warn(
        {fmt::format("{}: UseDirectionCosines is off, but ITK heeds the directions that these images have, "
                     "so its transform files mean something else there; turn it on",
                     steps_.files.front().keys.locate("UseDirectionCosines"))});
  }

  void align(const LoadedImages& images) {
    for (const Steps::Part& part : steps_.parts) {
      recorder_.start_part(part);
      name_stages(part);
      locating_errors(steps_, part, [&] { run_part(part, images); });
    }
    if (!plan_.is_series) return judge_pair(images.pairs.front());
    if (const auto* stages = std::get_if<std::vector<SeriesStage>>(&steps_.parts.back().options))
      keep_motion(run_.engine().judge_series(images.series, stacks(), stages->back()));
  }

  /// Tells the record which of the engine's stages will come from parameter files.
  void name_stages(const Steps::Part& part) {
    std::vector<std::string>& names = run_.record().parameter_files;
    names.resize(run_.engine().summary().stages.size());
    const bool has_keys = plan_.is_series || steps_.origins[part.first_link].is_stage;
    for (std::size_t link = part.first_link; has_keys && link < steps_.files.size(); ++link)
      names.push_back(steps_.files[link].keys.file);
  }

  void run_part(const Steps::Part& part, const LoadedImages& images) {
    Engine& engine = run_.engine();
    const StackChain& before = part.first_link == 0 ? plan_.initial.stacks : stacks();
    run_.contents().inverse.reset();
    if (const auto* series = std::get_if<std::vector<SeriesStage>>(&part.options)) {
      stacks() = engine.align_series(images.series, before, *series);
    } else if (const auto* stages = std::get_if<std::vector<StageOptions>>(&part.options)) {
      stacks() = stacks_of(engine.align(images.pairs, chain_at(before, 0), *stages));
    } else if (const auto* preset = std::get_if<PresetOptions>(&part.options)) {
      run_preset(*preset, images, chain_at(before, 0));
    } else if (const auto* sections = std::get_if<SectionOptions>(&part.options)) {
      std::vector<FrameMotion> motions;
      stacks() = {engine.stack_sections(images.series, *sections, motions)};
      keep_motion(motions);
    } else if (const auto* ants = std::get_if<std::vector<AntsStage>>(&part.options)) {
      stacks() = stacks_of(run_ants_as_link(images.pairs, chain_at(before, 0), *ants, engine.context()));
    } else {
      stacks() =
          stacks_of(engine.align(images.pairs, chain_at(before, 0), std::get<DenseOptions>(part.options)));
    }
  }

  void run_preset(PresetOptions preset, const LoadedImages& images, const Chain& before) {
    const std::vector<ImagePair> pairs = weighty_pairs(images.pairs, preset);
    if (found_ != nullptr) {
      stacks() = stacks_of(run_.engine().adopt(pairs.front(), *found_, preset));
      return;
    }
    PresetResult result = run_.engine().align(pairs, images.guidance, before, preset);
    stacks() = stacks_of(std::move(result.chain));
    if (result.inverse.empty()) return;
    TransformData& inverse = run_.contents().inverse.emplace(between_images(std::move(result.inverse)));
    inverse.swap_sides();
    inverse.result.warp.default_value = background_of(*pairs.front().fixed);
  }

  TransformData between_images(Chain chain) const {
    return {.chain = std::move(chain),
            .dimension = plan_.fixed.frame.dimension,
            .from = plan_.fixed.stated_frame(),
            .onto = source_.layout.stated_frame(),
            .result = steps_.files.back().result,
            .from_space = plan_.fixed.space,
            .onto_space = source_.layout.space};
  }

  void judge_pair(const ImagePair& images) {
    const Chain chain = chain_at(stacks(), 0);
    const std::vector<LevelOptions>& levels = steps_.files.back().stage.levels;
    if (!levels.empty() && levels.back().terms.front().projection) {
      run_.engine().judge(images, levels.back().terms.front().projection->rays, chain);
    } else {
      run_.engine().judge(images, chain_at(plan_.initial.stacks, 0), chain);
    }
  }

  void keep_motion(const std::vector<FrameMotion>& motions) {
    std::vector<MotionRow>& rows = run_.record().motion;
    for (const FrameMotion& frame : motions) {
      rows.push_back({plan_.fixed.time.at(std::ssize(rows)), coordinates_of({frame.shift_mm}),
                      coordinates_of({frame.degrees}), frame.mean_mm, frame.largest_mm,
                      frame.from_previous_mm, frame.correlation_before, frame.correlation_after});
    }
  }

  /// An earlier run stays whole, with its own summary.
  void record_failure(const LoadedImages& images, const std::string& reason) {
    if (folder() == nullptr || folder()->holds_earlier_run() || job_.dialect == Dialect::elastix) return;
    folder()->discard([](const std::string& name) { return !name.starts_with("IterationInfo."); });
    if (job_.report && !plan_.is_series)
      run_.contents().pictures =
          draw_pictures(images.pairs.front().fixed, images.pairs.front().moving, nullptr);
    run_.finish(reason);
  }

  /// The registration took the time, so its transforms outlast an image that cannot be written, unless they
  /// would spoil an earlier run.
  [[noreturn]] void salvage_transforms(const OutputError& error) {
    if (folder() == nullptr) throw error;
    if (folder()->holds_earlier_run())
      throw OutputError(error.what() + std::string("; the earlier results are unchanged"));
    folder()->discard([](const std::string& name) { return name.find("Transform") == std::string::npos; });
    folder()->commit();
    throw error;
  }

  void keep_transforms() {
    for (std::int64_t frame = 0; frame < plan_.fixed.time.count; ++frame) {
      run_.result().transforms.push_back(
          Internals::transform(between_images(chain_at(stacks(), plan_.fixed.time.at(frame)))));
    }
    if (run_.contents().inverse) run_.result().inverse = Internals::transform(*run_.contents().inverse);
  }

  void draw(const LoadedImages& images) {
    if (!job_.report && (!job_.preview || plan_.is_series)) return;
    const Timers::Scope timer(run_.timers(), "pictures");
    if (plan_.is_series) {
      run_.contents().pictures =
          draw_series(images.series.frames, plan_.fixed.frame, stacks(), run_.record().motion);
      return;
    }
    const ImagePair& pair = images.pairs.front();
    const TransformData& found = Internals::of(run_.result().transform());
    if (job_.report) run_.contents().pictures = draw_pictures(pair.fixed, pair.moving, &found);
    if (job_.preview) run_.result().preview = draw_preview(pair.fixed, pair.moving, found);
  }

  void write_transforms() {
    const Timers::Scope timer(run_.timers(), "writing");
    run_.warn(run_.contents().stage_transforms(*folder()));
  }

  void write_pyramids(const char* side, std::size_t link, const std::vector<PyramidOptions>& pyramids,
                      const std::vector<ImagePair>& pairs, std::shared_ptr<const Image> ImagePair::*image) {
    for (std::size_t i = 0; i < std::max(pyramids.size(), pairs.size()); ++i) {
      const auto write_level = [&](int level, const Image& made) {
        if (!steps_.files[link].outputs.levels[level].pyramids) return;
        const ImageOutput output =
            pyramid_output(fmt::format("{}ImagePyramid{}.{}.R{}", side, i, link, level), link, made.grid);
        run_.warn(output.warnings);
        io::write_image(folder()->stage_image(output.resampling.name, false), made, output.header.pixel_type);
      };
      run_.engine().make_pyramid(pairs[i < pairs.size() ? i : 0].*image,
                                 pyramids[i < pyramids.size() ? i : 0], write_level);
    }
  }

  /// Frees each image as soon as nothing more is made of it.
  void make_images(LoadedImages images) {
    for (std::size_t link = 0; folder() != nullptr && !plan_.is_series && link < steps_.files.size();
         ++link) {
      if (!steps_.wants(link, &LevelOutputs::pyramids)) continue;
      write_pyramids("Fixed", link, steps_.stage(link).fixed_pyramids, images.pairs, &ImagePair::fixed);
      write_pyramids("Moving", link, steps_.stage(link).moving_pyramids, images.pairs, &ImagePair::moving);
    }
    LoadedFrames grey = std::exchange(images, {}).moving;
    if (source_.header.channels > 1 || source_.are_labels) grey = {};
    if (needs_source_ || job_.warp)
      run_.read([&] { return source_.load(steps_.first().warp.internal_type, &grey); });
    grey = {};
    if (folder() != nullptr) write_results();
    if (job_.warp) keep_result();
    source_.frames.clear();
    scoring_.measure(stacks());
  }

  /// The loaded source with its values as they are stored, which its internal type may have rounded.
  WarpSource exact_source() const {
    WarpSource exact = source_;
    // The first reading has given its warnings.
    if (steps_.first().warp.internal_type != PixelType::float32) exact.load(PixelType::float32);
    if (exact.are_labels || !exact.has_large_values()) return exact;
    exact.are_labels = true;
    exact.load(PixelType::float32);
    return exact;
  }

  void write_results() {
    recorder_.replay([&](std::size_t link, const std::string& tag, const Stack& reached) {
      StackChain so_far = plan_.up_to(link, stacks());
      so_far.back() = reached;
      run_.write_image(result_output(link, tag), chains_of(so_far), &source_);
    });
    std::vector<std::size_t> links;
    for (std::size_t link = 0; link < steps_.files.size(); ++link) {
      if (steps_.files[link].write_result) links.push_back(link);
    }
    const std::optional<WarpSource> exact =
        job_.header_only && !links.empty() ? std::optional(exact_source()) : std::nullopt;
    for (const std::size_t link : links) {
      const StackChain so_far = plan_.up_to(link, stacks());
      if (exact) {
        run_.write_image(
            placed_result(link, linear_part(chain_at(so_far, 0)), *exact), [](double) { return Chain(); },
            &*exact);
      } else {
        run_.write_image(result_output(link), chains_of(so_far), &source_,
                         link == links.back() && !job_.warp);
      }
    }
  }

  void keep_result() {
    const Resampling made = result_in_memory(source_.stored_type);
    run_.result().image = made.make_in_memory(run_.engine(), chains_of(stacks()), source_, true);
    run_.result().frames = made.layout.time.count;
    run_.advance();
  }

  const Job& job_;
  const Chain* found_;  ///< If not null, it takes the place of what the preset would find.
  Run& run_;
  RegistrationPlan plan_;
  const Steps& steps_;
  TransformFiles& transforms_;
  Recorder recorder_;
  Scoring scoring_;
  WarpSource source_;
  bool needs_source_ = false;
};

Result run_registration(Context& context, const Job& job, Observer* observer, DryRun* plan,
                        const Chain* found = nullptr) {
  return Run::perform(context, "register", observer, plan, [&](Run& run) {
    if (!job.folder.empty()) run.use_folder(job.folder, ResultsFolder::Role::registration, job.dialect);
    Registration(job, found, run).run();
  });
}

}  // namespace

Result run_with_chain(Context& context, const Job& job, const Chain& found, Observer* observer) {
  return run_registration(context, job, observer, nullptr, &found);
}

}  // namespace voxwarp::library

namespace voxwarp {

Result Context::run(const Job& job, Observer* observer) {
  return library::run_registration(*this, job, observer, nullptr);
}

DryRun Context::dry_run(const Job& job) {
  DryRun plan;
  library::run_registration(*this, job, nullptr, &plan);
  return plan;
}

}  // namespace voxwarp
