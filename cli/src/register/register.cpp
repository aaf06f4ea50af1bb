#include <fmt/format.h>

#include "register/recorder.h"
#include "register/scoring.h"
#include "series/series.h"

namespace voxwarp::cli {
namespace {

/// Everything is read and checked before any voxel is, and no transform or image is written until every stage
/// has succeeded.
class Registration {
 public:
  Registration(const RegisterArguments& arguments, Console& console, ElastixLog* log)
      : console_(console),
        run_("register", arguments.compute, console),
        job_(arguments, run_),
        transforms_(job_, run_),
        recorder_(job_, transforms_, run_, console, log),
        scoring_(job_, run_),
        source_{arguments.moving.front(), job_.moving} {
    run_.report().provenance = {InputRecord::of(arguments.fixed.front(), job_.folder()),
                                InputRecord::of(arguments.moving.front(), job_.folder()),
                                job_.first().use_direction_cosines};
  }

  std::optional<Chain> run() {
    try {
      if (!run_.start(outline(), params::device_asked_for(job_.files),
                      job_.is_preset() ? nullptr : &recorder_))
        return std::nullopt;
      return align_and_write();
    } catch (const SettingError& error) {
      params::throw_located(error, job_.files);
    } catch (const RegistrationError& error) {
      // An earlier run's transforms keep their own summary.
      if (std::error_code absent; fs::exists(transforms_.file(0), absent)) throw;
      run_.record_failure(error.what());
      write_page(nullptr);
      throw;
    }
  }

 private:
  using LevelOutputs = params::LevelOutputs;

  fs::path result_stem(std::size_t stage) const {
    return job_.folder() / fmt::format("{}.{}", job_.files[stage].result.name, stage);
  }

  ImageOutput pyramid_output(const std::string& name, std::size_t stage, const Grid& grid) const {
    const params::ParameterFile& file = job_.files[stage];
    return {job_.folder() / name, grid, ResampleOutput::image, file.result, file.keys};
  }

  std::vector<Operation> outline() {
    const Timers::Scope timer(run_.timers(), "reading");
    const RegistrationOutline outline = job_.outline();
    std::vector<Operation> operations = outline.operations();
    for (std::size_t stage = 0; stage < job_.files.size(); ++stage) {
      const params::ParameterFile& file = job_.files[stage];
      if (job_.wants(stage, &LevelOutputs::pyramids))
        pyramid_output("FixedImagePyramid0", stage, job_.fixed.grid);
      if (!file.write_result && !job_.wants(stage, &LevelOutputs::result) &&
          !job_.wants(stage, &LevelOutputs::result_each_iteration)) {
        continue;
      }
      const ImageOutput output(result_stem(stage), job_.fixed.grid, ResampleOutput::image,
                               job_.result_of(stage), file.keys, &source_);
      run_.warn(output.warnings);
      if (file.write_result) run_.check_output(output.file);
      // The other images are gone by then.
      operations.push_back(
          output.outline(job_.up_to(stage, outline.shapes), job_.grids.front().moving, source_.bytes()));
      results_.emplace(stage, output);
    }
    scoring_.outline(outline.shapes, operations);
    return operations;
  }

  Chain align_and_write() {
    scoring_.load();
    std::vector<ImagePair> pairs = job_.load_pairs(run_);
    Chain chain = job_.align(pairs, run_.context());
    transforms_.write(chain);
    if (job_.files.back().write_transform)
      run_.report().provenance->transform = transforms_.file(job_.files.size() - 1).filename().string();
    for (std::size_t stage = 0; stage < job_.stages.size(); ++stage) {
      if (!job_.wants(stage, &LevelOutputs::pyramids)) continue;
      write_pyramids("Fixed", stage, job_.stages[stage].fixed_pyramids, pairs, &ImagePair::fixed);
      write_pyramids("Moving", stage, job_.stages[stage].moving_pyramids, pairs, &ImagePair::moving);
    }
    source_.channels = {pairs.front().moving};
    pairs.clear();
    if (job_.moving.channels > 1 && !results_.empty()) run_.read([&] { return source_.load(job_.first()); });
    recorder_.replay([&](const Snapshot& snapshot) { write_snapshot(snapshot, chain); });
    write_results(chain);
    source_.channels.clear();
    scoring_.write(chain);
    run_.finish();
    const TransformData found{.chain = chain, .result = job_.files.back().result};
    write_page(&found);
    run_.heed_verdict(job_.arguments.strict);
    return chain;
  }

  void write_page(const TransformData* found) {
    const RegisterArguments& given = job_.arguments;
    const fs::path page = job_.folder() / kPageName;
    if (given.report) {
      cli::run(ReportArguments{{}, job_.folder(), given.fixed.front(), given.moving.front()}, console_,
               found);
    } else if (std::error_code absent; given.compute.writes_summary && fs::exists(page, absent)) {
      run_.warn({page.string() + " shows an earlier run; voxwarp report makes it anew"});
    }
  }

  void write_pyramids(const char* side, std::size_t stage, const std::vector<PyramidOptions>& pyramids,
                      const std::vector<ImagePair>& pairs, std::shared_ptr<const Image> ImagePair::*image) {
    for (std::size_t i = 0; i < std::max(pyramids.size(), pairs.size()); ++i) {
      const auto write_level = [&](int level, const Image& made) {
        if (!job_.files[stage].outputs.levels[level].pyramids) return;
        const ImageOutput output =
            pyramid_output(fmt::format("{}ImagePyramid{}.{}.R{}", side, i, stage, level), stage, made.grid);
        run_.warn(output.warnings);
        run_.check_output(output.file);
        io::write_image(output.file, made, output.header.pixel_type);
        run_.wrote(output.file);
      };
      run_.engine().make_pyramid(pairs[i < pairs.size() ? i : 0].*image,
                                 pyramids[i < pyramids.size() ? i : 0], write_level);
    }
  }

  void write_snapshot(const Snapshot& snapshot, const Chain& chain) {
    if (snapshot.transform) transforms_.write_early(snapshot.stage, snapshot.tag, snapshot.link);
    if (!snapshot.result) return;
    ImageOutput output = results_.at(snapshot.stage);
    output.file =
        fmt::format("{}{}.{}", result_stem(snapshot.stage).string(), snapshot.tag, output.settings.format);
    Chain so_far = job_.up_to(snapshot.stage, chain);
    so_far.back() = snapshot.link;
    run_.write_image(output, so_far, &source_);
  }

  void write_results(const Chain& chain) {
    std::erase_if(results_, [&](const auto& result) { return !job_.files[result.first].write_result; });
    if (!results_.empty()) results_.rbegin()->second.last_use_of_moving = true;
    for (const auto& [stage, output] : results_) run_.write_image(output, job_.up_to(stage, chain), &source_);
  }

  Console& console_;
  Run run_;
  RegistrationJob job_;
  TransformFiles transforms_;
  Recorder recorder_;
  Scoring scoring_;
  WarpSource source_;
  std::map<std::size_t, ImageOutput> results_;  ///< By stage.
};

}  // namespace

std::optional<Chain> run(const RegisterArguments& arguments, Console& console, ElastixLog* log) {
  if (is_series_job(arguments)) {
    register_series(arguments, console, log);
    return std::nullopt;
  }
  if (arguments.moving.empty())
    throw UsageError(
        "-m is required: the moving image. To align the frames of a series, give --preset motion");
  return Registration(arguments, console, log).run();
}

}  // namespace voxwarp::cli
