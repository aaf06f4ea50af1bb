#include "preset/deformation.h"

#include <fmt/core.h>

#include "constants.h"
#include "core/inverse.h"
#include "dense/discrete_search.h"
#include "dense/fields.h"
#include "dense/level.h"
#include "preset/cross_validation.h"
#include "preset/landmark_fit.h"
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
  DenseLevel level = coarse_dense_level(kCoarseIterations * (options.best ? 2 : 1),
                                        std::max(kStiff, options.smoothness.value_or(kStiff)), grid);
  if (options.symmetric) level.regulariser.field_mm *= kSymmetricFieldSigma;
  return level;
}

/// `correlation` is that of the edges so far.
DenseLevel fine_level(int halvings, const Grid& grid, double smoothness, double correlation,
                      const PresetOptions& options) {
  // Images that nearly match have little way left to go, which is worth heeding where steps are costly.
  constexpr std::int64_t kCostlyVoxels = 1'000'000;
  const double most = correlation > kCopyCorrelation && grid.count() > kCostlyVoxels ? 1 : kStiffIterations;
  const double stiffness = ramp(smoothness, kSupple, kStiff);
  const double iterations = halvings == 0
                                ? std::lerp(kSuppleFinestIterations, kFinestIterations * most, stiffness)
                                : kFineIterations * std::lerp(1, most, stiffness);
  DenseLevel level =
      fine_dense_level(static_cast<int>(std::lround(iterations)) * (options.best ? 2 : 1), smoothness, grid);
  level.channels.front().radius =
      static_cast<int>(std::lround(std::lerp(kSuppleWindow, kStiffWindow, stiffness)));
  double& sigma = level.regulariser.field_mm;
  if (options.symmetric)
    sigma =
        std::max(kSymmetricFieldSigma * sigma, halvings <= 1 ? kInvertibleFieldSigma * grid.spacing[0] : 0);
  return level;
}

std::string level_title(const char* part, std::size_t levels, int halvings) {
  return fmt::format("stage 2, {} level {}", part, static_cast<int>(levels) - 1 - halvings);
}

/// What a dense level compares. Its pairs of images come first, and then the bits of any labels.
struct DenseTerms {
  std::vector<double> weights;  ///< Of the pairs.
  int label_bits = 0;
  bool follows_images = true;

  /// A level that was made for one pair and one side, as these terms and the options need it.
  DenseLevel fill(DenseLevel level, const PresetOptions& options) const {
    const DenseChannel model = level.channels.front();
    level.channels.clear();
    const auto pairs = static_cast<int>(weights.size());
    for (int pair = 0; follows_images && pair < pairs; ++pair)
      level.channels.push_back({pair, model.similarity, weights[pair], model.radius});
    if (label_bits > 0) {
      level.channels.push_back({.pair = pairs,
                                .similarity = DenseSimilarity::mean_squares,
                                .weight = kLabelForce,
                                .pairs = label_bits});
    }
    level.free_axes = free_axis_count(options);
    if (!options.symmetric) return level;
    level.iterations = static_cast<int>(std::lround(kSymmetricIterations * level.iterations));
    level.step_voxels /= 2;  // Each side takes half of it.
    return level;
  }
};

/// A route with its validation scores.
struct Candidate {
  Route route;
  EdgeMatch match;
  double distortion = 0;
  double misfit = 0;  ///< Of the guidance.

  /// Distortion has a price, so that a deformation must earn more the more it squeezes and stretches.
  bool beats(const Candidate& other, double price) const {
    return match.correlation - price * distortion > other.match.correlation - price * other.distortion;
  }
};

/// The fields come first, in the space where the images meet.
Route after(const DenseFields& fields, Route route) {
  if (fields.to_fixed) route.to_fixed.insert(route.to_fixed.begin(), {with_held_edge(fields.to_fixed)});
  if (fields.to_moving) route.to_moving.insert(route.to_moving.begin(), {with_held_edge(fields.to_moving)});
  return route;
}

Link halved(Link spline) {
  for (double& parameter : spline.parameters()) parameter /= 2;
  return spline;
}

class Deformation {
 public:
  Deformation(const PresetInputs& inputs, const Chain& linear, const PresetOptions& options,
              RunContext& context)
      : inputs_(inputs),
        options_(options),
        context_(context),
        grid_(inputs.first().fixed.image->grid),
        object_(inputs.first().fixed.statistics.object),
        validator_(inputs, linear, context),
        terms_{inputs.weights, inputs.labels ? inputs.labels->bits() : 0},
        best_(validated({{}, linear})),
        linear_links_(linear.size()),
        there_(linear) {
    if (options.symmetric) back_ = {{affine_link(linear_part(linear).inverse(), grid_.dimension)}};
  }

  std::optional<Route> run(double significance) {
    terms_.follows_images = std::ranges::any_of(validator_.pairs(), [&](const PreparedPair& pair) {
      return can_be_told_from_noise(pair, significance);
    });
    if (!terms_.follows_images && inputs_.is_guided())
      context_.log.note(
          "The images show no deformation that can be told from noise, so only the guidance bends them.");
    const bool keeps_spline = terms_.follows_images && try_spline("B-spline", false);

    std::optional<Timers::Scope> timer(std::in_place, context_.log.timers(), "stage 2");
    double smoothness = options_.smoothness.value_or(kStiff);
    bool keeps_detail = false;
    if (terms_.follows_images || inputs_.labels) {
      // The images then only have to mend what is near.
      follow_landmarks(coarse_grids(grid_, object_).front(), kLandmarkLeftToFiner);
      if (!keeps_spline || best_.match.correlation < kWellExplained || inputs_.labels) follow_large_motion();
      if (!options_.smoothness && terms_.follows_images) smoothness = choose_smoothness();
      keeps_detail = follow_detail(smoothness);
    }
    timer.reset();

    // Images that agree this well show the same thing. If local correlation cannot follow it, because one
    // contrast is a curved function of the other, smaller cells may.
    const bool nearly_same =
        best_.match.correlation > kSameEdges && best_.match.correlation < kIdenticalEdges;
    const bool has_no_field = best_.route.to_moving.size() == there_.size();
    if (keeps_spline && !keeps_detail && nearly_same && smoothness < kVeryStiff &&
        (has_no_field || !options_.symmetric))
      try_spline("fine B-spline", true);
    follow_landmarks(fine_grids(grid_, object_, options_).front(), kLandmarkLeftAtLast);

    if (best_.route.to_moving.size() == linear_links_ && best_.route.to_fixed.empty()) return std::nullopt;
    context_.log.set_smoothness(smoothness);
    return best_.route;
  }

 private:
  /// Where few edges match, a deformation raises the validation scores too by bending noise into place.
  bool can_be_told_from_noise(const PreparedPair& pair, double significance) const {
    if (best_.match.correlation > kSharedEdges && significance > kSharedEdgesSignificance) return true;
    const CrossValidation found =
        cross_validate(pair, best_.route.to_moving, cross_validation_grids(grid_, object_), context_);
    // Motion finer than a block cannot carry over, but noise never fits this well.
    if (found.fitted.correlation > kBeyondNoise && significance > kSharedEdgesSignificance) return true;
    const double before = found.before.correlation;
    return found.held_out.correlation - before >
           kLeastCarryOver * std::max(found.fitted.correlation - before, 0.0);
  }

  Candidate validated(Route route) const {
    const EdgeMatch match = validator_.match(route);
    const double distortion = validator_.distortion(route), misfit = inputs_.misfit(route);
    return {std::move(route), match, distortion, misfit};
  }

  /// Guidance can veto a step that the images approve of. One that `followed_labels` needs only them.
  bool is_kept(bool images_approve, bool followed_labels, double misfit_before, double misfit) const {
    if (followed_labels && misfit < misfit_before) return true;
    return images_approve && terms_.follows_images && misfit <= misfit_before + kGuidanceSlack;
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

  /// Nothing if it is to be `finer`, and the images are too small for that.
  std::optional<StageResult> fit_spline(const PresetInputs& inputs, const Chain& chain,
                                        const std::string& name, bool finer) const {
    const PreparedPair& images = inputs.first();
    const double scale = mean_scale(linear_part(chain).matrix, grid_.dimension);
    std::optional<StageOptions> stage =
        spline_stage(options_, {images.fixed.image->grid, images.moving.image->grid},
                     std::min(images.fixed.extent(), images.moving.extent() / scale), scale);
    if (finer) stage = finer_spline_stage(*stage, images.fixed.image->grid);
    return stage ? std::optional(fit_by_best_measure(*stage, name, inputs, chain, context_)) : std::nullopt;
  }

  /// A symmetric preset fits one each way, and moves each image by half of its own. To second order, the two
  /// halves then join to the mean of the one and the inverse of the other.
  bool try_spline(const std::string& name, bool finer) {
    std::optional<StageResult> there = fit_spline(
                                   inputs_, options_.symmetric ? there_ : best_.route.to_moving, name, finer),
                               back;
    if (there && options_.symmetric)
      back = fit_spline(inputs_.exchanged(), back_, name + ", the other way", finer);
    if (!there || (options_.symmetric && !back)) return false;
    Route route = best_.route;
    route.to_moving.push_back(back ? halved(there->link) : there->link);
    if (back) route.to_fixed.push_back(halved(back->link));
    Candidate candidate = validated(std::move(route));
    const bool approves =
        candidate.beats(best_, kSplinePrice) &&
        1 - candidate.match.correlation < (1 - kLeastSplineGain) * (1 - best_.match.correlation);
    const bool keeps = is_kept(approves, false, best_.misfit, candidate.misfit);
    if (back) {
      back->summary.left_out = !keeps;
      context_.log.add_stage(std::move(back->summary));
    }
    decide(keeps, std::move(candidate), std::move(there->summary));
    if (keeps) there_.push_back(there->link);
    if (keeps && back) back_.push_back(back->link);
    return keeps;
  }

  /// Brings the landmarks to within `left_voxels` of `finest`, by ever narrower bumps.
  void follow_landmarks(const Grid& finest, double left_voxels) {
    constexpr double kFewestAcross = 6;
    if (inputs_.landmarks.fixed.empty()) return;
    const Stopwatch clock;
    const Timers::Scope timer(context_.log.timers(), "landmarks");
    const double across = typical(to_vector(finest.size), finest);
    const int count = 1 + static_cast<int>(std::max(0.0, std::log2(across / kFewestAcross)));
    const std::vector<Grid> grids = dense_grids(grid_, object_, finest.count(), count);
    Route route = best_.route;
    for (int halvings = count - 1; halvings >= 0; --halvings) {
      context_.log.observer().progress("landmarks", 0);
      const Landmarks met{invert_points(route.to_fixed, grid_.dimension, inputs_.landmarks.fixed),
                          invert_points(route.to_moving, grid_.dimension, inputs_.landmarks.moving)};
      std::vector<Point> meeting = met.fixed;
      for (std::size_t i = 0; options_.symmetric && i < meeting.size(); ++i)
        meeting[i].mm = (met.fixed[i].mm + met.moving[i].mm) / 2;
      const double left = (halvings > 0 ? kLandmarkLeftToFiner : left_voxels) / (options_.symmetric ? 2 : 1);
      const auto toward = [&](const std::vector<Point>& targets) {
        return field_through({meeting, targets}, grids[halvings], left, free_axis_count(options_));
      };
      route = after({toward(met.moving), options_.symmetric ? toward(met.fixed) : nullptr}, std::move(route));
    }
    if (route.to_moving.size() == best_.route.to_moving.size()) return;
    const LevelSummary level{.placed = {"landmarks"}};
    Candidate candidate = validated(std::move(route));
    const bool keeps = candidate.misfit < best_.misfit + (inputs_.labels ? kGuidanceSlack : 0);
    decide(keeps, std::move(candidate), {{level}, clock.seconds(), "landmarks"});
  }

  /// For each of the grids, the pairs and then the bits of any labels, as a route shows them.
  std::vector<std::vector<DenseImages>> seen_on(const std::vector<Grid>& grids, const Route& route,
                                                bool in_full) const {
    std::vector<std::vector<DenseImages>> levels(grids.size());
    const auto add = [&](const DenseImages& finest) {
      const std::vector<DenseImages> pyramid = dense_pyramid(finest, grids, context_);
      for (std::size_t level = 0; level < grids.size(); ++level) levels[level].push_back(pyramid[level]);
    };
    const Grid& grid = grids.front();
    for (const PreparedPair& pair : in_full ? inputs_.pairs : validator_.pairs())
      add(dense_images(pair.fixed, pair.moving, route.to_moving, grid, context_, route.to_fixed));
    if (!inputs_.labels) return levels;
    // Each bit would otherwise pay for every link of the route.
    const auto as_one_field = [&](const Chain& chain) {
      return is_linear(chain) ? chain : Chain{{with_held_edge(sampled_field(chain, grid, false, context_))}};
    };
    const std::array chains{as_one_field(route.to_fixed), as_one_field(route.to_moving)};
    for (int bit = 0; bit < terms_.label_bits; ++bit) {
      const auto seen = [&](bool of_moving) -> ImagePtr {
        const ImagePair small = inputs_.labels->small_pair(bit);
        const ImagePtr own = in_full     ? inputs_.labels->bit_image(bit, of_moving)
                             : of_moving ? small.moving
                                         : small.fixed;
        const double scale = of_moving ? mean_scale(linear_part(route.to_moving).matrix, grid.dimension) : 1;
        return resampled(
            filtered(own, shrinking_to(own->grid, scale * grid.spacing[0]), "the labels", context_),
            chains.at(of_moving ? 1 : 0), grid, 1, 0, "the labels", context_);
      };
      add({seen(false), seen(true), nullptr});
    }
    for (std::vector<DenseImages>& level : levels) level[inputs_.pairs.size()].weight = level.front().weight;
    return levels;
  }

  /// Descends on self-similarity descriptors, on grids that follow from the object's extent alone.
  Candidate coarse_descent(const Route& start, StageSummary& summary) {
    const Stopwatch clock;
    const std::vector<Grid> grids = coarse_grids(grid_, object_);
    const std::vector<std::vector<DenseImages>> levels = seen_on(grids, start, false);
    DenseFields fields{.symmetric = options_.symmetric, .takes_turns = true};
    for (int halvings = static_cast<int>(grids.size()) - 1; halvings >= 0; --halvings) {
      LevelSummary& record = summary.levels.emplace_back();
      fields = run_dense_level(levels[halvings], fields,
                               terms_.fill(coarse_level(grids[halvings], options_), options_),
                               level_title("coarse", grids.size(), halvings), context_, record);
      record.stop_reason = "all iterations were run";
    }
    summary.seconds += clock.seconds();
    return validated(after(fields, start));
  }

  Route searched_displacements(const Route& start) {
    const std::vector<Grid> grids =
        dense_grids(grid_, object_, voxels_for(grid_, kDiscreteVoxels3D, kDiscreteVoxels2D), 2);
    const PreparedPair& small = validator_.pairs()[inputs_.heaviest_first().front()];
    const DenseImages seen =
        dense_images(small.fixed, small.moving, start.to_moving, grids.front(), context_, start.to_fixed);
    const Timers::Scope timer(context_.log.timers(), "search");
    context_.log.observer().progress("search for large motion", 0);
    // The search knows nothing of locked axes, nor of halves.
    const auto search = [&](const DenseImages& images) -> FieldPtr {
      const FieldPtr found =
          search_displacements(images, grids.back(), kDiscreteReach, context_.dispatcher.cpu());
      const auto share = std::make_shared<Field>(found->grid);
      std::ranges::transform(found->vectors.span(), share->vectors.data(), [&](Field::Vector vector) {
        for (int axis = 0; axis < 3; ++axis)
          vector[axis] *= axis >= free_axis_count(options_) ? 0 : options_.symmetric ? 0.5F : 1;
        return vector;
      });
      return share;
    };
    return after(
        {search(seen), options_.symmetric ? search({seen.moving, seen.fixed, seen.weight}) : nullptr}, start);
  }

  void follow_large_motion() {
    const Candidate start = best_;
    const bool has_labels = inputs_.labels.has_value();
    StageSummary descent{.name = "coarse dense"};
    Candidate candidate = coarse_descent(start.route, descent);
    bool keeps = is_kept(candidate.beats(best_, kDensePrice), has_labels, best_.misfit, candidate.misfit);
    decide(keeps, std::move(candidate), std::move(descent));
    // Descent stops at the nearest match. If that leaves much unexplained, the true one may lie farther.
    if (best_.match.correlation > kWellExplained || options_.smoothness >= kVeryStiff ||
        !terms_.follows_images)
      return;
    StageSummary search{.name = "coarse dense from a discrete search"};
    candidate = coarse_descent(searched_displacements(start.route), search);
    keeps = is_kept(
        candidate.beats(start, kDensePrice) && candidate.match.significance > best_.match.significance,
        has_labels, best_.misfit, candidate.misfit);
    decide(keeps, std::move(candidate), std::move(search));
  }

  /// Tries a stiff and a supple field on a grid that is too coarse to see the detail by which they are
  /// validated. It asks the images alone, and moves one side alone, so that the answer is the same for any
  /// guidance.
  double choose_smoothness() {
    const Grid grid =
        dense_grids(grid_, object_, voxels_for(grid_, kTrialVoxels3D, kTrialVoxels2D), 1).front();
    std::vector<DenseImages> seen;
    for (const PreparedPair& small : validator_.pairs())
      seen.push_back(dense_images(small.fixed, small.moving, best_.route.to_moving, grid, context_,
                                  best_.route.to_fixed));
    const auto trial = [&](double smoothness) {
      const DenseLevel level = DenseTerms{terms_.weights}.fill(
          fine_dense_level(kFineIterations, smoothness, grid), {.free_axes = options_.free_axes});
      LevelSummary unrecorded;
      return validated(
          after(run_dense_level(seen, {}, level, "choice of smoothness", context_, unrecorded), best_.route));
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
    const std::vector<std::vector<DenseImages>> levels = seen_on(grids, best_.route, true);
    const auto scores_of = [&](const DenseFields& fields) {
      const Timers::Scope timer(context_.log.timers(), "validation");
      DetailScores mean;
      for (std::size_t pair = 0; pair < terms_.weights.size(); ++pair) {
        const DetailScores own = detail_scores(levels.front()[pair], fields);
        mean.detail += terms_.weights[pair] * own.detail;
        mean.information += terms_.weights[pair] * own.information;
      }
      return mean;
    };
    DetailScores scores = scores_of({});
    StageSummary summary{.name = "dense", .left_out = true};
    DenseFields fields{.symmetric = options_.symmetric, .takes_turns = true};
    const bool has_labels = inputs_.labels.has_value();
    for (int halvings = static_cast<int>(grids.size()) - 1; halvings >= 0; --halvings) {
      LevelSummary& record = summary.levels.emplace_back();
      const DenseLevel level = terms_.fill(
          fine_level(halvings, grids[halvings], smoothness, best_.match.correlation, options_), options_);
      DenseFields reached = run_dense_level(levels[halvings], fields, level,
                                            level_title("fine", grids.size(), halvings), context_, record);
      const DetailScores found = scores_of(reached);
      const double misfit = inputs_.misfit(after(reached, best_.route));
      // Where one contrast is a function of the other, mutual information has already done better.
      const bool misleads =
          terms_.follows_images && found.information < kLostInformation * scores.information;
      const bool approves = found.detail > (halvings > 0 ? kKeptDetail : 1) * scores.detail &&
                            found.information > scores.information;
      const bool keeps = !misleads && is_kept(approves, has_labels, best_.misfit, misfit);
      record.stop_reason = fmt::format(
          "{}: fine detail agrees by {:.3f}, from {:.3f}, and mutual information is {:.3f}, from {:.3f}",
          keeps ? "kept" : "discarded", found.detail, scores.detail, found.information, scores.information);
      context_.log.observer().level_ended({2, static_cast<int>(summary.levels.size()) - 1}, {}, record);
      if (keeps) {
        fields = std::move(reached);
        scores = found;
        best_.misfit = misfit;
        summary.left_out = false;
      }
      // The finest levels see enough of the detail to make up agreement where there is none.
      if (!misleads && (halvings > 2 || scores.detail >= kSharedDetail)) continue;
      if (!has_labels) break;
      terms_.follows_images = false;
      if (misleads) ++halvings;  // The labels alone take this level again.
    }
    if (!summary.left_out) best_.route = after(fields, best_.route);
    summary.seconds = clock.seconds();
    context_.log.add_stage(summary);
    return !summary.left_out;
  }

  const PresetInputs& inputs_;
  const PresetOptions& options_;
  RunContext& context_;
  const Grid& grid_;
  const Box& object_;
  const Validator validator_;
  DenseTerms terms_;
  Candidate best_;
  std::size_t linear_links_;
  Chain there_, back_;  ///< The linear part and the whole B-splines, from each image to the other.
};

}  // namespace

std::vector<Operation> outline_deformation(const PairGrids& grids, const PresetOptions& options,
                                           std::size_t pairs, bool has_labels) {
  const bool meets_on_moving = options.symmetric && typical(grids.moving.spacing, grids.moving) <
                                                        typical(grids.fixed.spacing, grids.fixed);
  const Grid& own = meets_on_moving ? grids.moving : grids.fixed;
  const std::vector<Grid> coarse = coarse_grids(own, own.box()), fine = fine_grids(own, own.box(), options);
  const DenseTerms terms{std::vector<double>(pairs, 1), has_labels ? GuideLabels::kMostBits : 0};
  // The finest level's images, and for each side its field at the start and at the end.
  const std::int64_t layers =
      3 * std::ssize(terms.weights) + std::int64_t{2} * terms.label_bits + (options.symmetric ? 14 : 7);
  std::vector<Operation> operations;
  for (int halvings = static_cast<int>(coarse.size()) - 1; halvings >= 0; --halvings) {
    operations.push_back(outline_dense_level(level_title("coarse", coarse.size(), halvings), coarse[halvings],
                                             terms.fill(coarse_level(coarse[halvings], options), options),
                                             options.symmetric, 0));
  }
  for (int halvings = static_cast<int>(fine.size()) - 1; halvings >= 0; --halvings) {
    operations.push_back(
        outline_dense_level(level_title("fine", fine.size(), halvings), fine[halvings],
                            terms.fill(fine_level(halvings, fine[halvings], kStiff, 0, options), options),
                            options.symmetric, layers * fine.front().count() * kFloatBytes));
  }
  // The dense field goes in, and one on the fixed grid comes out. Two halves are sampled and inverted before
  // that.
  const std::int64_t halves =
      options.symmetric ? fine.front().count() + 2 * own.count() + grids.fixed.count() + grids.moving.count()
                        : 0;
  const auto add_field = [&](const char* name, const Grid& grid) {
    operations.push_back(outline_warp(name, {grid, {added_field_shape(grid)}, ResampleOutput::displacement},
                                      (fine.front().count() + halves) * kFloat4Bytes));
  };
  add_field("the field", grids.fixed);
  if (options.symmetric) add_field("the inverse field", grids.moving);
  return operations;
}

std::optional<Route> deform(const PresetInputs& inputs, const Chain& linear, const PresetOptions& options,
                            double significance, RunContext& context) {
  return Deformation(inputs, linear, options, context).run(significance);
}

}  // namespace voxwarp::preset
