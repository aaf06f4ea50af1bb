// Runs ANTs' stages one after another, level by level.
#include <fmt/core.h>

#include "ants/intensities.h"
#include "ants/linear_level.h"
#include "ants/outline.h"
#include "ants/syn_level.h"
#include "core/inverse.h"
#include "dense/fields.h"
#include "level/level.h"
#include "registration/ants.h"
#include "run/suitability.h"

namespace voxwarp {
namespace ants {
namespace {

/// Makes each form of an image once, and keeps it for as long as a later level will ask for it.
class PreparedImages {
 public:
  PreparedImages(std::span<const ImagePair> pairs, std::span<const AntsStage> stages, RunContext& context)
      : pairs_(pairs), context_(context) {
    for (const AntsStage& stage : stages) {
      for (const AntsStage::Level& level : stage.levels) {
        if (level.iterations == 0) continue;
        for (const AntsStage::Metric& metric : stage.metrics) {
          ++forms_[key_of(stage, metric, 0)].uses;
          if (level.sigma > 0) ++forms_[key_of(stage, metric, level.sigma)].uses;
        }
      }
    }
  }

  /// Each metric of each level that has iterations asks once.
  LevelPair take(const AntsStage& stage, const AntsStage::Metric& metric, double sigma) {
    const Timers::Scope timer(context_.log.timers(), "pyramids");
    const LevelPair sharp = use(key_of(stage, metric, 0), [&] {
      const ImagePair& given = pairs_[metric.pair];
      const std::shared_ptr<Image> fixed = winsorized(*given.fixed, stage.winsorize);
      const std::shared_ptr<Image> moving = winsorized(*given.moving, stage.winsorize);
      if (stage.match_histograms) match_histogram(*moving, *fixed);
      return LevelPair{fixed, moving};
    });
    if (sigma == 0) return sharp;
    return use(key_of(stage, metric, sigma), [&] {
      return LevelPair{smoothed(sharp.fixed, sigma, stage.sigmas_in_voxels),
                       smoothed(sharp.moving, sigma, stage.sigmas_in_voxels)};
    });
  }

 private:
  using Key = std::tuple<const Image*, const Image*, std::array<double, 2>, bool, double, bool>;
  struct Form {
    LevelPair images;
    int uses = 0;
  };

  Key key_of(const AntsStage& stage, const AntsStage::Metric& metric, double sigma) const {
    const ImagePair& pair = pairs_[metric.pair];
    return {pair.fixed.get(),
            pair.moving.get(),
            stage.winsorize,
            stage.match_histograms,
            sigma,
            sigma > 0 && stage.sigmas_in_voxels};
  }

  LevelPair use(const Key& key, const std::function<LevelPair()>& make) {
    Form& form = forms_.at(key);
    if (!form.images.fixed) form.images = make();
    return --form.uses > 0 ? form.images : std::exchange(form.images, {});
  }

  ImagePtr smoothed(const ImagePtr& image, double sigma, bool in_voxels) {
    Filter filter{{}, image->grid};
    for (int axis = 0; axis < image->grid.dimension; ++axis)
      filter.axes[axis] = deriche_gaussian(in_voxels ? sigma : sigma / image->grid.spacing[axis]);
    return filtered(image, filter, "smoothing", context_);
  }

  std::span<const ImagePair> pairs_;
  RunContext& context_;
  std::map<Key, Form> forms_;
};

/// Whatever is not linear is sampled on `grid`.
EarlierTransforms earlier_transforms(Chain chain, const Grid& grid, RunContext& context) {
  EarlierTransforms earlier{linear_part(chain)};
  if (is_linear(chain)) return earlier;
  const Affine opposite{2 * Mat3::Identity() - earlier.linear.matrix, -earlier.linear.offset};
  chain.push_back({affine_link(opposite, grid.dimension, grid.centre()), Combination::add});
  const FieldPtr field = sampled_field(chain, grid, false, context);
  earlier.detour = {grid, HostArray<float>(grid.dimension * grid.count())};
  for_each_offset(grid, [&](std::int64_t at) {
    for (int axis = 0; axis < grid.dimension; ++axis)
      earlier.detour->components[axis * grid.count() + at] = field->vectors[at][axis];
  });
  return earlier;
}

class StageRun {
 public:
  StageRun(const AntsStage& stage, int number, std::span<const ImagePair> pairs, const Chain& chain,
           RunContext& context)
      : stage_(stage),
        number_(number),
        grids_(grids_of(pairs)),
        first_(pairs[stage.metrics.front().pair]),
        context_(context),
        earlier_(earlier_transforms(chain, first_.fixed->grid, context)),
        fixed_mask_(ones_within(first_.fixed_mask.get())),
        moving_mask_(ones_within(first_.moving_mask.get())) {
    if (stage.is_linear()) link_ = starting_link(stage.model, first_.fixed->grid.dimension, chain);
  }

  void run_level(int number, PreparedImages& images, LevelSummary& summary) {
    const LevelSizes sizes = level_sizes(stage_, number, grids_, earlier_.detour.has_value());
    const LevelId id{number_, number};
    Level level{stage_, id,          level_name(id), sizes.grid, first_.fixed->grid,
                {},     fixed_mask_, moving_mask_,   earlier_};
    for (const AntsStage::Metric& metric : stage_.metrics) {
      if (level.iterations() == 0) break;
      LevelPair& pair = level.pairs.emplace_back(images.take(stage_, metric, stage_.levels[number].sigma));
      if (!stage_.is_linear() || metric.measure != AntsMeasure::mattes) continue;
      Backend& host = context_.dispatcher.cpu();
      if (stage_.sampler == AntsSampler::none)
        pair.fixed_range = host.range(host.hold(pair.fixed), first_.fixed_mask.get());
      pair.moving_range = host.range(host.hold(pair.moving), first_.moving_mask.get());
    }
    const Timers::Scope level_timer(context_.log.timers(), fmt::format("level {}", number));
    const Timers::Scope timer(context_.log.timers(), "optimisation");
    summary.metric = last_metric_;  // For a level without iterations.
    LevelProgress progress(level, context_.log, summary);
    const auto work = [&](const Executor& executor) {
      if (stage_.is_linear() && level.iterations() == 0) return;
      progress.restart();
      Workspace space(executor.backend, level, sizes);
      if (stage_.is_linear()) {
        link_ = optimise_linear(space, link_, progress);
      } else {
        reached_ = optimise_syn(space, reached_.fields ? &*reached_.fields : nullptr, progress);
      }
    };
    context_.dispatcher.forget_volumes();
    summary.placed = context_.dispatcher.run(
        level.name, [&](int) { return level_footprint(sizes); }, work);
    last_metric_ = summary.metric;
    context_.log.observer().level_ended(id, {}, summary);
  }

  InvertibleLink result() const {
    if (!stage_.is_linear()) return {{FieldLink{reached_.warp}}, {FieldLink{reached_.inverse_warp}}};
    return {{link_}, {affine_link(inverse_linear_part({{link_}}), link_.dimension, link_.centre)}};
  }

 private:
  const AntsStage& stage_;
  int number_;
  std::vector<PairGrids> grids_;
  const ImagePair& first_;
  RunContext& context_;
  EarlierTransforms earlier_;
  ImagePtr fixed_mask_, moving_mask_;
  std::optional<double> last_metric_;
  LinearLink link_;     ///< Of a linear stage.
  SynOutcome reached_;  ///< Of any other.
};

}  // namespace
}  // namespace ants

std::vector<InvertibleLink> run_ants_stages(std::span<const ImagePair> pairs, const Chain& initial,
                                            std::span<const AntsStage> stages, RunContext& context) {
  constexpr std::array kNames{"translation", "rigid", "similarity", "affine", "SyN", "B-spline SyN"};
  outline_ants(grids_of(pairs), initial, stages);
  context.preset.reset();
  for (const ImagePair& pair : pairs) {
    check_side(*pair.fixed, pair.fixed_mask.get(), true, "fixed");
    check_side(*pair.moving, pair.moving_mask.get(), true, "moving");
  }
  ants::PreparedImages images(pairs, stages, context);
  std::vector<InvertibleLink> found;
  Chain chain = initial;
  for (const AntsStage& stage : stages) {
    const Stopwatch clock;
    const Timers::Scope timer(context.log.timers(),
                              fmt::format("stage {}", context.log.summary().stages.size()));
    StageSummary summary{.name = kNames.at(static_cast<std::size_t>(stage.model))};
    ants::StageRun run(stage, static_cast<int>(found.size()), pairs, chain, context);
    for (int level = 0; level < std::ssize(stage.levels); ++level)
      run.run_level(level, images, summary.levels.emplace_back());
    found.push_back(run.result());
    chain.insert(chain.begin(), found.back().forward);
    summary.seconds = clock.seconds();
    context.log.add_stage(std::move(summary));
  }
  return found;
}

Chain run_ants_as_link(std::span<const ImagePair> pairs, const Chain& initial,
                       std::span<const AntsStage> stages, RunContext& context) {
  Chain whole = initial;
  for (const InvertibleLink& link : run_ants_stages(pairs, initial, stages, context))
    whole.insert(whole.begin(), link.forward);
  const Grid& fixed = pairs.front().fixed->grid;
  Chain chain = initial;
  if (is_linear(whole)) {
    chain.push_back({affine_link(linear_part(whole) * inverse_linear_part(initial), fixed.dimension,
                                 map_point(initial, fixed.centre()))});
  } else {
    chain.push_back(added_field(whole, initial, fixed, context));
  }
  return chain;
}

}  // namespace voxwarp
