#include "preset/dense.h"

#include <fmt/core.h>

#include "core/mapping.h"
#include "core/parallel.h"
#include "preset/dense_level.h"
#include "preset/witness.h"

namespace voxwarp::preset {
namespace {

/// The shifts as a link whose field reaches over all of `fixed`: beyond their own voxels, they hold the edge.
Link link_over(const Shifts& shifts, const Grid& fixed) {
  const Grid& own = shifts.front().grid;
  const Bounds reach = map_bounds(index_to_index(fixed, own), centres_of(fixed.box()));
  const Eigen::Array3d first = (reach.lower.array() + 1e-3).floor();
  Grid grid = own;
  grid.origin = own.to_point({first});
  for (int axis = 0; axis < 3; ++axis)
    grid.size[axis] = static_cast<std::int64_t>(std::ceil(reach.upper[axis] - 1e-3) - first[axis]) + 1;
  const auto held = [&](int axis, std::int64_t index) {
    return std::clamp<std::int64_t>(index + static_cast<std::int64_t>(first[axis]), 0, own.size[axis] - 1);
  };
  const portable::Affine4 to_mm = to_affine4(own.index_to_point());
  const auto field = std::make_shared<Field>(grid);
  parallel_for(grid.size[1] * grid.size[2], [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row) {
      const std::int64_t source =
          (held(2, row / grid.size[1]) * own.size[1] + held(1, row % grid.size[1])) * own.size[0];
      for (std::int64_t x = 0; x < grid.size[0]; ++x) {
        portable::float4 vector{};
        for (std::size_t axis = 0; axis < shifts.size(); ++axis)
          vector += to_mm.column[axis] * shifts[axis].voxels[source + held(0, x)];
        field->vectors[row * grid.size[0] + x] = {vector[0], vector[1], vector[2], 0};
      }
    }
  });
  return {FieldLink{field}};
}

DenseRun run_at(int level, double smoothness, const PresetOptions& options) {
  const int iterations = level == 0 ? 15 : level == 1 ? 20 : 30;
  return {level > 1, iterations * (options.best ? 2 : 1), smoothness};
}

std::string name_of_run(std::size_t levels, int level, double smoothness) {
  return fmt::format("stage 2, level {}, smoothness {:g}", static_cast<int>(levels) - 1 - level, smoothness);
}

std::vector<double> smoothnesses(const PresetOptions& options) {
  return options.smoothness ? std::vector{*options.smoothness} : std::vector{kStiff, kSupple};
}

/// Tries each smoothness at each level, and keeps a trial only where the witnesses speak for it.
class Ladder {
 public:
  Ladder(const DenseImages& finest, const std::vector<Grid>& grids, const PresetOptions& options,
         Dispatcher& dispatcher)
      : options_(options), dispatcher_(dispatcher), levels_{finest}, heard_(testify(finest, {})) {
    for (const Grid& grid : std::span(grids).subspan(1))
      levels_.push_back(halved(levels_.back(), grid, dispatcher));
    shifts_ = no_shifts(grids.back());
  }

  /// Returns nothing if no trial was kept.
  std::optional<Shifts> climb() {
    constexpr double kLeastGain = 0.02;
    double smoothness = smoothnesses(options_).front();
    bool suits_correlation = true;
    for (int level = static_cast<int>(levels_.size()) - 1; level > 0; --level) {
      smoothness = smoothnesses(options_).front();
      for (const double trial : smoothnesses(options_)) {
        if (!may_try(level)) break;
        const Testimony before = heard_;
        const auto [after, kept] = attempt(level, trial, kLeastGain);
        if (kept) smoothness = trial;
        // Where one contrast is a function of the other, mutual information has already done better.
        suits_correlation = options_.smoothness || level > 1 || after.information > 0.9 * before.information;
        if (!suits_correlation) break;
      }
      shifts_ = refined(shifts_, levels_[level - 1].grid());
    }
    if (may_try(0) && suits_correlation) attempt(0, smoothness, 0);
    return kept_any_ ? std::optional(std::move(shifts_)) : std::nullopt;
  }

  StageSummary summary{.name = "dense"};

 private:
  /// The two finest levels see enough of the detail to make up agreement where there is none.
  bool may_try(int level) const { return options_.smoothness || level > 1 || heard_.detail > kSharedDetail; }

  /// Returns what the witnesses said of the trial, and whether it was kept.
  std::pair<Testimony, bool> attempt(int level, double smoothness, double least_gain) {
    LevelSummary& record = summary.levels.emplace_back();
    Shifts reached = run_dense(levels_[level], shifts_, run_at(level, smoothness, options_),
                               name_of_run(levels_.size(), level, smoothness), dispatcher_, record);
    const Testimony said = testify(levels_.front(), reached);
    const bool keeps = options_.smoothness ||
                       (said.detail > heard_.detail + least_gain && said.information > heard_.information);
    record.stop_reason = fmt::format(
        "{}: fine detail agrees by {:.3f}, from {:.3f}, and mutual information is {:.3f}, from {:.3f}",
        keeps ? "kept" : "discarded", said.detail, heard_.detail, said.information, heard_.information);
    if (keeps) {
      shifts_ = std::move(reached);
      heard_ = said;
      kept_any_ = true;
    }
    dispatcher_.observer().level_ended({2, static_cast<int>(summary.levels.size()) - 1}, {}, record);
    return {said, keeps};
  }

  const PresetOptions& options_;
  Dispatcher& dispatcher_;
  std::vector<DenseImages> levels_;
  Testimony heard_;  ///< Of the shifts.
  Shifts shifts_;
  bool kept_any_ = false;
};

}  // namespace

std::int64_t most_dense_voxels(int dimension, const PresetOptions& options) {
  return (dimension == 3 ? 8'000'000 : 1'500'000) * (options.best ? 4 : 1);
}

std::vector<Operation> outline_dense(const std::vector<Grid>& grids, const PresetOptions& options) {
  // Rough costs in seconds, which only decide whether `auto` starts a GPU.
  constexpr double kVoxelStep = 35e-9, kLaunchedStep = 500e-6;
  // The finest level's three images, and three fields of three: the start, the result, and its copy.
  constexpr std::int64_t kHeldLayers = 10;
  std::vector<Operation> operations;
  for (int level = static_cast<int>(grids.size()) - 1; level >= 0; --level) {
    for (const double smoothness : smoothnesses(options)) {
      const DenseRun run = run_at(level, smoothness, options);
      const Footprint footprint = dense_footprint(grids[level], run.by_features);
      operations.push_back({name_of_run(grids.size(), level, smoothness),
                            [footprint](int) { return footprint; },
                            footprint.fixed.total + kHeldLayers * grids.front().count() * kFloatBytes,
                            run.iterations * kVoxelStep * static_cast<double>(grids[level].count()),
                            run.iterations * kLaunchedStep});
      if (level == 0) break;
    }
  }
  return operations;
}

std::optional<Link> refine_densely(const DenseImages& finest, const std::vector<Grid>& grids,
                                   const Grid& fixed, const PresetOptions& options, Dispatcher& dispatcher) {
  const Stopwatch clock;
  Ladder ladder(finest, grids, options, dispatcher);
  const std::optional<Shifts> shifts = ladder.climb();
  ladder.summary.seconds = clock.seconds();
  if (!ladder.summary.levels.empty()) dispatcher.summary().stages.push_back(std::move(ladder.summary));
  return shifts ? std::optional(link_over(*shifts, fixed)) : std::nullopt;
}

}  // namespace voxwarp::preset
