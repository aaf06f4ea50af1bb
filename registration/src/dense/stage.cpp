#include "dense/stage.h"

#include <fmt/core.h>

#include "core/error.h"
#include "core/sampler.h"
#include "dense/fields.h"
#include "dense/level.h"

namespace voxwarp {
namespace {

void check_dense_level(const DenseLevel& level, int most_halvings, std::size_t pairs, const Grid& fixed) {
  constexpr int kLargestRadius = 64;
  const Vec3 sides = to_vector(fixed.size).cwiseProduct(fixed.spacing);
  const double width = std::max({sides[0], sides[1], sides[fixed.dimension - 1]});
  const auto require = [](bool holds, const std::string& what) {
    if (!holds) throw InputError("each level of a dense stage needs " + what);
  };
  const auto is_positive = [](double value) { return value > 0 && std::isfinite(value); };
  require(level.halvings >= 0 && level.halvings <= most_halvings,
          fmt::format("from 0 to {} halvings, and no more than the level before", most_halvings));
  require(level.iterations >= 0, "0 or more iterations");
  for (const double sigma : {level.regulariser.update_mm, level.regulariser.field_mm})
    require(sigma >= 0 && sigma <= width, fmt::format("sigmas from 0 to the image's width, {:g}", width));
  require(is_positive(level.step_voxels) && is_positive(level.force_floor),
          "a step and a force floor above 0");
  require(level.settling_share >= 0 && level.settling_share <= 1, "a settling share from 0 to 1");
  require(!level.channels.empty(), "a channel");
  for (const DenseChannel& channel : level.channels) {
    require(
        channel.pair >= 0 && channel.pairs >= 1 && channel.pair + channel.pairs <= static_cast<int>(pairs),
        fmt::format("channels that name one of the {} pairs of images", pairs));
    require(is_positive(channel.weight), "channels whose weight is above 0");
    require(channel.radius >= 1 && channel.radius <= kLargestRadius,
            fmt::format("channels whose radius is from 1 to {}", kLargestRadius));
  }
}

std::string dense_level_name(std::size_t number) { return fmt::format("dense level {}", number); }

/// Equal values must stay equal where a channel subtracts them, so both images then get one scale.
PreparedPair prepared_pair(const ImagePair& pair, bool shares_scale) {
  PreparedPair both{{pair.fixed, pair.fixed_mask, ImageStatistics(*pair.fixed, pair.fixed_mask.get())},
                    {pair.moving, pair.moving_mask, ImageStatistics(*pair.moving, pair.moving_mask.get())}};
  if (!shares_scale) return both;
  ImageStatistics &fixed = both.fixed.statistics, &moving = both.moving.statistics;
  fixed.low = moving.low = std::min(fixed.low, moving.low);
  fixed.high = moving.high = std::max(fixed.high, moving.high);
  return both;
}

bool is_subtracted(int pair, const DenseOptions& options) {
  return std::ranges::any_of(options.levels, [&](const DenseLevel& level) {
    return std::ranges::any_of(level.channels, [&](const DenseChannel& channel) {
      return channel.pair == pair && channel.similarity == DenseSimilarity::mean_squares;
    });
  });
}

}  // namespace

RegistrationOutline outline_dense(std::span<const PairGrids> pairs, const Chain& initial,
                                  const DenseOptions& options) {
  constexpr int kMostHalvings = 12;
  // The start, the result and its copy, as layers of the finest grid.
  constexpr std::int64_t kFieldLayers = 7;
  if (pairs.empty() || options.levels.empty())
    throw InputError("a dense stage needs a pair of images and a level");
  if (options.most_voxels < 1) throw InputError("a dense stage needs room for at least one voxel");
  RegistrationOutline outline = outline_registration(pairs, initial, {});
  const Grid& fixed = pairs.front().fixed;
  for (std::size_t i = 0; i < options.levels.size(); ++i)
    check_dense_level(options.levels[i], i == 0 ? kMostHalvings : options.levels[i - 1].halvings,
                      pairs.size(), fixed);

  const std::vector<Grid> grids =
      dense_grids(fixed, fixed.box(), options.most_voxels, options.levels.front().halvings + 1);
  std::int64_t held = (3 * std::ssize(pairs) + kFieldLayers * (options.symmetric ? 2 : 1)) *
                      grids.front().count() * kFloatBytes;
  for (const PairGrids& pair : pairs) held += (pair.fixed.count() + pair.moving.count()) * kFloatBytes;
  std::vector<Operation>& operations = outline.stages.emplace_back();
  for (const DenseLevel& level : options.levels)
    operations.push_back(outline_dense_level(dense_level_name(operations.size()), grids[level.halvings],
                                             level, options.symmetric, held));
  outline.shapes.push_back(added_field_shape(fixed));
  operations.push_back(
      outline_warp("the field", {fixed, outline.shapes, ResampleOutput::displacement}, held));
  return outline;
}

Link run_dense_stage(std::span<const ImagePair> pairs, const Chain& initial, const DenseOptions& options,
                     RunContext& context) {
  const Stopwatch clock;
  const int number = static_cast<int>(context.log.summary().stages.size());
  const Timers::Scope timer(context.log.timers(), fmt::format("stage {}", number));
  const Grid& fixed = pairs.front().fixed->grid;
  const int halvings = options.levels.front().halvings;
  const std::vector<Grid> grids = dense_grids(fixed, sampled_region(fixed, pairs.front().fixed_mask.get()),
                                              options.most_voxels, halvings + 1);
  std::vector<std::vector<DenseImages>> images(grids.size());  // By halvings, then by pair.
  for (int pair = 0; pair < std::ssize(pairs); ++pair) {
    const Timers::Scope pyramid_timer(context.log.timers(), "pyramids");
    const PreparedPair both = prepared_pair(pairs[pair], is_subtracted(pair, options));
    const std::vector<DenseImages> pyramid =
        dense_pyramid(dense_images(both.fixed, both.moving, initial, grids.front(), context), grids, context);
    for (std::size_t level = 0; level < grids.size(); ++level) images[level].push_back(pyramid[level]);
  }

  StageSummary summary{.name = "dense"};
  DenseFields fields{.symmetric = options.symmetric};
  for (const DenseLevel& level : options.levels) {
    const std::size_t done = summary.levels.size();
    LevelSummary& record = summary.levels.emplace_back();
    fields = run_dense_level(images[level.halvings], fields, level, dense_level_name(done), context, record);
    record.stop_reason = "all iterations were run";
    context.log.observer().level_ended({number, static_cast<int>(done)}, {}, record);
  }
  images.clear();

  Chain whole = initial;
  whole.insert(whole.begin(), {with_held_edge(fields.to_moving)});
  if (options.symmetric) whole.insert(whole.begin(), {with_held_edge(inverted(fields.to_fixed, context))});
  fields = {};
  Link added = added_field(whole, initial, fixed, context);
  summary.seconds = clock.seconds();
  context.log.add_stage(std::move(summary));
  return added;
}

}  // namespace voxwarp
