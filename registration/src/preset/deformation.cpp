#include "preset/deformation.h"

#include <fmt/core.h>

#include "constants.h"
#include "dense/discrete_search.h"
#include "dense/fields.h"
#include "dense/level.h"
#include "preset/cross_validation.h"
#include "preset/rival_measures.h"
#include "preset/stages.h"

namespace voxwarp::preset {
namespace {

/// `across` voxels along each axis of the object, on average.
std::int64_t voxels_for(const Grid& fixed, double across_3d, double across_2d) {
  return std::llround(thick_axes(fixed) == 3 ? std::pow(across_3d, 3) : std::pow(across_2d, 2));
}

/// Finest first.
std::vector<Grid> coarse_grids(const Grid& fixed, const Box& object) {
  return dense_grids(fixed, object, voxels_for(fixed, kCoarseVoxels3D, kCoarseVoxels2D));
}

/// Finest first, down to about the finest of the coarse grids.
std::vector<Grid> fine_grids(const Grid& fixed, const Box& object, const PresetOptions& options) {
  const std::int64_t most = (fixed.dimension == 3 ? 8'000'000 : 1'500'000) * (options.best ? 4 : 1);
  std::vector<Grid> grids = dense_grids(fixed, object, most);
  const double coarsest = kCoarsestFineLevel * coarse_grids(fixed, object).front().spacing[0];
  while (grids.size() > 2 && grids.back().spacing[0] > coarsest) grids.pop_back();
  return grids;
}

/// Rises from 0 at `from` to 1 at `to`.
double ramp(double value, double from, double to) {
  return std::clamp((value - from) / (to - from), 0.0, 1.0);
}

DenseLevel coarse_level(const Grid& grid, const PresetOptions& options) {
  return coarse_dense_level(kCoarseIterations * (options.best ? 2 : 1),
                            std::max(kStiff, options.smoothness.value_or(kStiff)), grid);
}

/// `correlation` is that of the edges so far.
DenseLevel fine_level(int halvings, const Grid& grid, double smoothness, double correlation,
                      const PresetOptions& options) {
  // Images that nearly match have little way left to go, which is worth heeding where steps are costly.
  constexpr std::int64_t kCostlyVoxels = 1'000'000;
  const double most = correlation > kCopyCorrelation && grid.count() > kCostlyVoxels ? 1 : kStiffIterations;
  const double iterations = (halvings == 0 ? kFinestIterations : kFineIterations) *
                            std::lerp(1, most, ramp(smoothness, kSupple, kStiff));
  return fine_dense_level(static_cast<int>(std::lround(iterations)) * (options.best ? 2 : 1), smoothness,
                          grid);
}

std::string level_title(const char* part, std::size_t levels, int halvings) {
  return fmt::format("stage 2, {} level {}", part, static_cast<int>(levels) - 1 - halvings);
}

/// A chain with its validation scores.
struct Candidate {
  Chain chain;
  EdgeMatch match;
  double distortion = 0;

  /// Distortion has a price, so that a deformation must earn more the more it squeezes and stretches.
  bool beats(const Candidate& other, double price) const {
    return match.correlation - price * distortion > other.match.correlation - price * other.distortion;
  }
};

class Deformation {
 public:
  Deformation(const PreparedPair& images, const Chain& linear, const PresetOptions& options,
              RunContext& context)
      : images_(images),
        options_(options),
        context_(context),
        grid_(images.fixed.image->grid),
        object_(images.fixed.statistics.object),
        validator_(images, linear, context),
        best_(validated(linear)),
        linear_links_(linear.size()) {}

  /// Where few edges match, a deformation raises the validation scores too by bending noise into place.
  bool can_be_told_from_noise(double significance) const {
    if (best_.match.correlation > kSharedEdges && significance > kSharedEdgesSignificance) return true;
    const CrossValidation found =
        cross_validate(validator_.images(), best_.chain, cross_validation_grids(grid_, object_), context_);
    // Motion finer than a block cannot carry over, but noise never fits this well.
    if (found.fitted.correlation > kBeyondNoise && significance > kSharedEdgesSignificance) return true;
    const double before = found.before.correlation;
    return found.held_out.correlation - before >
           kLeastCarryOver * std::max(found.fitted.correlation - before, 0.0);
  }

  std::optional<Chain> run() {
    const double scale = mean_scale(linear_part(best_.chain).matrix, grid_.dimension);
    const StageOptions spline =
        spline_stage(options_, {grid_, images_.moving.image->grid},
                     std::min(images_.fixed.extent(), images_.moving.extent() / scale), scale);
    const bool keeps_spline = try_spline(spline, "B-spline");
    std::optional<Timers::Scope> timer(std::in_place, context_.log.timers(), "stage 2");
    if (!keeps_spline || best_.match.correlation < kWellExplained) follow_large_motion();
    const double smoothness = options_.smoothness ? *options_.smoothness : choose_smoothness();
    const bool keeps_detail = follow_detail(smoothness);
    timer.reset();
    // Images that agree this well show the same thing. If local correlation cannot follow it, because one
    // contrast is a curved function of the other, smaller cells may.
    const std::optional<StageOptions> finer = finer_spline_stage(spline, grid_);
    const bool nearly_same =
        best_.match.correlation > kSameEdges && best_.match.correlation < kIdenticalEdges;
    if (keeps_spline && !keeps_detail && finer && nearly_same && smoothness < kVeryStiff)
      try_spline(*finer, "fine B-spline");
    if (best_.chain.size() == linear_links_) return std::nullopt;
    context_.log.set_smoothness(smoothness);
    return best_.chain;
  }

 private:
  Candidate validated(Chain chain) const {
    const EdgeMatch match = validator_.match(chain);
    const double distortion = validator_.distortion(chain);
    return {std::move(chain), match, distortion};
  }

  static Chain after(const FieldPtr& field, Chain chain) {
    chain.insert(chain.begin(), {with_held_edge(field)});
    return chain;
  }

  /// Records a stage, and takes its result if that is to be kept.
  void decide(bool keeps, Candidate candidate, StageSummary summary) {
    summary.left_out = !keeps;
    summary.levels.back().stop_reason = fmt::format("{}, and the log Jacobian deviates by {:.2f}",
                                                    decision(keeps, best_.match, candidate.match),
                                                    std::sqrt(std::max(candidate.distortion, 0.0)));
    context_.log.add_stage(std::move(summary));
    if (keeps) best_ = std::move(candidate);
  }

  bool try_spline(const StageOptions& stage, const std::string& name) {
    StageResult result = fit_by_best_measure(stage, name, images_, best_.chain, context_);
    Chain chain = best_.chain;
    chain.push_back(std::move(result.link));
    Candidate candidate = validated(std::move(chain));
    const bool keeps =
        candidate.beats(best_, kSplinePrice) &&
        1 - candidate.match.correlation < (1 - kLeastSplineGain) * (1 - best_.match.correlation);
    decide(keeps, std::move(candidate), std::move(result.summary));
    return keeps;
  }

  /// Descends on self-similarity descriptors, on grids that follow from the object's extent alone.
  Candidate coarse_descent(const Chain& start, StageSummary& summary) {
    const Stopwatch clock;
    const std::vector<Grid> grids = coarse_grids(grid_, object_);
    const PreparedPair& small = validator_.images();
    const std::vector<DenseImages> levels = dense_pyramid(
        dense_images(small.fixed, small.moving, start, grids.front(), context_), grids, context_);
    DenseFields fields;
    for (int halvings = static_cast<int>(grids.size()) - 1; halvings >= 0; --halvings) {
      LevelSummary& record = summary.levels.emplace_back();
      fields = run_dense_level({&levels[halvings], 1}, fields, coarse_level(grids[halvings], options_),
                               level_title("coarse", grids.size(), halvings), context_, record);
      record.stop_reason = "all iterations were run";
    }
    summary.seconds += clock.seconds();
    return validated(after(fields.to_moving, start));
  }

  Chain searched_displacements(const Chain& start) {
    const std::vector<Grid> grids =
        dense_grids(grid_, object_, voxels_for(grid_, kDiscreteVoxels3D, kDiscreteVoxels2D), 2);
    const PreparedPair& small = validator_.images();
    const DenseImages seen = dense_images(small.fixed, small.moving, start, grids.front(), context_);
    const Timers::Scope timer(context_.log.timers(), "search");
    context_.log.observer().progress("search for large motion", 0);
    return after(search_displacements(seen, grids.back(), kDiscreteReach, context_.dispatcher.cpu()), start);
  }

  void follow_large_motion() {
    const Candidate start = best_;
    StageSummary descent{.name = "coarse dense"};
    Candidate candidate = coarse_descent(start.chain, descent);
    bool keeps = candidate.beats(best_, kDensePrice);
    decide(keeps, std::move(candidate), std::move(descent));
    // Descent stops at the nearest match. If that leaves much unexplained, the true one may lie farther.
    if (best_.match.correlation > kWellExplained || options_.smoothness >= kVeryStiff) return;
    StageSummary search{.name = "coarse dense from a discrete search"};
    candidate = coarse_descent(searched_displacements(start.chain), search);
    keeps = candidate.beats(start, kDensePrice) && candidate.match.significance > best_.match.significance;
    decide(keeps, std::move(candidate), std::move(search));
  }

  /// Tries a stiff and a supple field on a grid that is too coarse to see the detail by which they are
  /// validated.
  double choose_smoothness() {
    const Grid grid =
        dense_grids(grid_, object_, voxels_for(grid_, kTrialVoxels3D, kTrialVoxels2D), 1).front();
    const PreparedPair& small = validator_.images();
    const DenseImages seen = dense_images(small.fixed, small.moving, best_.chain, grid, context_);
    const auto trial = [&](double smoothness) {
      LevelSummary unrecorded;
      const DenseFields fields =
          run_dense_level({&seen, 1}, {}, fine_dense_level(kFineIterations, smoothness, grid),
                          "choice of smoothness", context_, unrecorded);
      return validated(after(fields.to_moving, best_.chain));
    };
    const Candidate stiff = trial(kStiff), supple = trial(kSupple);
    // What the supple field gains, for each unit by which its log Jacobian deviates.
    const double pay = (supple.match.correlation - stiff.match.correlation) /
                       std::sqrt(std::max(supple.distortion, kLeastDistortion));
    const double suppleness = ramp(pay, kLeastPay, kFullPay);
    return std::round(10 * std::lerp(kStiff, kSupple, suppleness)) / 10;
  }

  /// Descends on local correlation, up to the images' own resolution. Returns whether any level was kept.
  bool follow_detail(double smoothness) {
    const Stopwatch clock;
    const std::vector<Grid> grids = fine_grids(grid_, object_, options_);
    const std::vector<DenseImages> levels = dense_pyramid(
        dense_images(images_.fixed, images_.moving, best_.chain, grids.front(), context_), grids, context_);
    const auto scores_of = [&](const FieldPtr& field) {
      const Timers::Scope timer(context_.log.timers(), "validation");
      return detail_scores(levels.front(), field);
    };
    DetailScores scores = scores_of({});
    StageSummary summary{.name = "dense", .left_out = true};
    DenseFields fields;
    for (int halvings = static_cast<int>(grids.size()) - 1; halvings >= 0; --halvings) {
      LevelSummary& record = summary.levels.emplace_back();
      DenseFields reached = run_dense_level(
          {&levels[halvings], 1}, fields,
          fine_level(halvings, grids[halvings], smoothness, best_.match.correlation, options_),
          level_title("fine", grids.size(), halvings), context_, record);
      const DetailScores found = scores_of(reached.to_moving);
      const bool keeps = found.detail > (halvings > 0 ? kKeptDetail : 1) * scores.detail &&
                         found.information > scores.information;
      record.stop_reason = fmt::format(
          "{}: fine detail agrees by {:.3f}, from {:.3f}, and mutual information is {:.3f}, from {:.3f}",
          keeps ? "kept" : "discarded", found.detail, scores.detail, found.information, scores.information);
      context_.log.observer().level_ended({2, static_cast<int>(summary.levels.size()) - 1}, {}, record);
      // Where one contrast is a function of the other, mutual information has already done better.
      if (found.information < kLostInformation * scores.information) break;
      if (keeps) {
        fields = std::move(reached);
        scores = found;
        summary.left_out = false;
      }
      // The finest levels see enough of the detail to make up agreement where there is none.
      if (halvings == 0 || (halvings <= 2 && scores.detail < kSharedDetail)) break;
    }
    if (!summary.left_out) best_.chain = after(fields.to_moving, best_.chain);
    summary.seconds = clock.seconds();
    context_.log.add_stage(summary);
    return !summary.left_out;
  }

  const PreparedPair& images_;
  const PresetOptions& options_;
  RunContext& context_;
  const Grid& grid_;
  const Box& object_;
  const Validator validator_;
  Candidate best_;
  std::size_t linear_links_;
};

}  // namespace

std::vector<Operation> outline_deformation(const Grid& fixed, const PresetOptions& options) {
  // The finest level's three images, and three fields of three: the start, the result, and its copy.
  constexpr std::int64_t kHeldLayers = 10;
  const std::vector<Grid> coarse = coarse_grids(fixed, fixed.box()),
                          fine = fine_grids(fixed, fixed.box(), options);
  const std::int64_t held = kHeldLayers * fine.front().count() * kFloatBytes;
  std::vector<Operation> operations;
  for (int halvings = static_cast<int>(coarse.size()) - 1; halvings >= 0; --halvings)
    operations.push_back(outline_dense_level(level_title("coarse", coarse.size(), halvings), coarse[halvings],
                                             coarse_level(coarse[halvings], options), false, 0));
  for (int halvings = static_cast<int>(fine.size()) - 1; halvings >= 0; --halvings) {
    operations.push_back(outline_dense_level(level_title("fine", fine.size(), halvings), fine[halvings],
                                             fine_level(halvings, fine[halvings], kStiff, 0, options), false,
                                             held));
  }
  // The dense field goes in, and one on the fixed grid comes out.
  operations.push_back(outline_warp("the field",
                                    {fixed, {added_field_shape(fixed)}, ResampleOutput::displacement},
                                    fine.front().count() * kFloat4Bytes));
  return operations;
}

std::optional<Chain> deform(const PreparedPair& images, const Chain& linear, const PresetOptions& options,
                            double significance, RunContext& context) {
  Deformation deformation(images, linear, options, context);
  return deformation.can_be_told_from_noise(significance) ? deformation.run() : std::nullopt;
}

}  // namespace voxwarp::preset
