#include "preset/dense_trials.h"

#include <fmt/core.h>

#include "core/mapping.h"
#include "core/parallel.h"
#include "dense/level.h"
#include "preset/validation.h"

namespace voxwarp::preset {
namespace {

/// The smoothness that two people's anatomy needs, and that which suits one person's.
constexpr double kSupple = 1.2, kStiff = 3;

DenseLevel level_at(int halvings, const Grid& grid, double smoothness, const PresetOptions& options) {
  // A stiff run also smooths the field more, takes shorter steps, and follows faint edges less.
  const auto between = [&](double supple, double stiff) {
    return std::lerp(supple, stiff, std::clamp((smoothness - kSupple) / (kStiff - kSupple), 0.0, 1.0));
  };
  const int iterations = halvings == 0 ? 15 : halvings == 1 ? 20 : 30;
  return {.halvings = halvings,
          .iterations = iterations * (options.best ? 2 : 1),
          .channels = {{.similarity = halvings > 1 ? DenseSimilarity::self_similarity
                                                   : DenseSimilarity::local_correlation}},
          .regulariser = {smoothness * grid.spacing[0], between(0.55, 0.8) * grid.spacing[0]},
          .step_voxels = between(1, 0.5),
          .force_floor = between(0.05, 3),
          .settling_share = 1 / between(10, 3)};
}

std::string name_of_run(std::size_t levels, int level, double smoothness) {
  return fmt::format("stage 2, level {}, smoothness {:g}", static_cast<int>(levels) - 1 - level, smoothness);
}

std::vector<double> smoothnesses(const PresetOptions& options) {
  return options.smoothness ? std::vector{*options.smoothness} : std::vector{kStiff, kSupple};
}

/// Tries each smoothness at each level, and keeps a trial only where the validation scores rise.
class DenseTrials {
 public:
  DenseTrials(const DenseImages& finest, const std::vector<Grid>& grids, const PresetOptions& options,
              RunContext& context)
      : options_(options),
        context_(context),
        levels_(dense_pyramid(finest, grids, context)),
        scores_(validation_scores(finest, {})),
        fields_{zero_displacement(grids.back())} {}

  /// Returns nothing if no trial was kept.
  std::optional<Displacement> run() {
    constexpr double kLeastGain = 0.02;
    double smoothness = smoothnesses(options_).front();
    bool suits_correlation = true;
    for (int level = static_cast<int>(levels_.size()) - 1; level > 0; --level) {
      smoothness = smoothnesses(options_).front();
      for (const double trial : smoothnesses(options_)) {
        if (!may_try(level)) break;
        const ValidationScores before = scores_;
        const auto [after, kept] = attempt(level, trial, kLeastGain);
        if (kept) smoothness = trial;
        // Where one contrast is a function of the other, mutual information has already done better.
        suits_correlation = options_.smoothness || level > 1 || after.information > 0.9 * before.information;
        if (!suits_correlation) break;
      }
      fields_.to_moving = refined(fields_.to_moving, levels_[level - 1].grid());
    }
    if (may_try(0) && suits_correlation) attempt(0, smoothness, 0);
    return kept_any_ ? std::optional(std::move(fields_.to_moving)) : std::nullopt;
  }

  StageSummary summary{.name = "dense"};

 private:
  /// The two finest levels see enough of the detail to make up agreement where there is none.
  bool may_try(int level) const { return options_.smoothness || level > 1 || scores_.detail > kSharedDetail; }

  /// Returns the validation scores of the trial, and whether it was kept.
  std::pair<ValidationScores, bool> attempt(int level, double smoothness, double least_gain) {
    LevelSummary& record = summary.levels.emplace_back();
    DenseFields reached = run_dense_level({&levels_[level], 1}, fields_,
                                          level_at(level, levels_[level].grid(), smoothness, options_),
                                          name_of_run(levels_.size(), level, smoothness), context_, record);
    const ValidationScores scores = validation_scores(levels_.front(), reached.to_moving);
    const bool keeps = options_.smoothness || (scores.detail > scores_.detail + least_gain &&
                                               scores.information > scores_.information);
    record.stop_reason = fmt::format(
        "{}: fine detail agrees by {:.3f}, from {:.3f}, and mutual information is {:.3f}, from {:.3f}",
        keeps ? "kept" : "discarded", scores.detail, scores_.detail, scores.information, scores_.information);
    if (keeps) {
      fields_ = std::move(reached);
      scores_ = scores;
      kept_any_ = true;
    }
    context_.log.observer().level_ended({2, static_cast<int>(summary.levels.size()) - 1}, {}, record);
    return {scores, keeps};
  }

  const PresetOptions& options_;
  RunContext& context_;
  std::vector<DenseImages> levels_;
  ValidationScores scores_;  ///< Of the fields.
  DenseFields fields_;
  bool kept_any_ = false;
};

}  // namespace

std::int64_t most_dense_voxels(int dimension, const PresetOptions& options) {
  return (dimension == 3 ? 8'000'000 : 1'500'000) * (options.best ? 4 : 1);
}

std::vector<Operation> outline_dense_trials(const std::vector<Grid>& grids, const PresetOptions& options) {
  // The finest level's three images, and three fields of three: the start, the result, and its copy.
  constexpr std::int64_t kHeldLayers = 10;
  std::vector<Operation> operations;
  for (int level = static_cast<int>(grids.size()) - 1; level >= 0; --level) {
    for (const double smoothness : smoothnesses(options)) {
      operations.push_back(outline_dense_level(name_of_run(grids.size(), level, smoothness), grids[level],
                                               level_at(level, grids[level], smoothness, options), false,
                                               kHeldLayers * grids.front().count() * kFloatBytes));
      if (level == 0) break;
    }
  }
  return operations;
}

std::optional<Link> refine_densely(const DenseImages& finest, const std::vector<Grid>& grids,
                                   const Grid& fixed, const PresetOptions& options, RunContext& context) {
  const Stopwatch clock;
  DenseTrials trials(finest, grids, options, context);
  const std::optional<Displacement> displacement = trials.run();
  trials.summary.seconds = clock.seconds();
  if (!trials.summary.levels.empty()) context.log.add_stage(std::move(trials.summary));
  return displacement ? std::optional(Link{FieldLink{field_over(*displacement, fixed)}}) : std::nullopt;
}

}  // namespace voxwarp::preset
