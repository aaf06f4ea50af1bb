#include "ants/outline.h"

#include <fmt/core.h>

#include "ants/linear_level.h"
#include "ants/syn_level.h"
#include "core/error.h"
#include "core/limits.h"
#include "dense/fields.h"
#include "level/level.h"
#include "registration/ants.h"

namespace voxwarp {
namespace ants {
namespace {

/// Sweeps reach three channels of an array with 32-bit offsets.
constexpr std::int64_t kMostSweptVoxels = std::int64_t{1} << 29;

void check_stage(const AntsStage& stage, int number, std::span<const PairGrids> pairs) {
  constexpr int kMostBins = 256, kLargestRadius = 64, kLongestWindow = 10000;
  constexpr double kLargestSigma = 1000, kLargestVariance = 10000;
  const auto require = [&](bool holds, const std::string& what) {
    if (!holds) throw InputError(fmt::format("stage {} needs {}", number, what));
  };
  const auto is_weight = [](double value) { return value >= 0 && std::isfinite(value); };
  const int dimension = pairs.front().fixed.dimension;
  require(is_weight(stage.step), "a step of 0 or more");
  require(!stage.metrics.empty() && std::ssize(stage.metrics) <= kMaxTerms,
          fmt::format("1 to {} metrics", kMaxTerms));
  require(!stage.levels.empty() && std::ssize(stage.levels) <= kMaxLevels,
          fmt::format("1 to {} levels", kMaxLevels));
  for (const AntsStage::Metric& metric : stage.metrics) {
    require(metric.pair >= 0 && metric.pair < std::ssize(pairs),
            fmt::format("metrics that name one of the {} pairs of images", pairs.size()));
    require(is_weight(metric.weight), "metrics whose weight is 0 or more");
    require(metric.measure != AntsMeasure::mattes || (metric.bins >= 5 && metric.bins <= kMostBins),
            fmt::format("5 to {} bins for mutual information, not {}", kMostBins, metric.bins));
    require(
        metric.measure != AntsMeasure::local_correlation ||
            (metric.radius >= 1 && metric.radius <= kLargestRadius),
        fmt::format("a radius from 1 to {} for local correlation, not {}", kLargestRadius, metric.radius));
    const PairGrids& grids = pairs[metric.pair];
    for (const Grid& grid :
         {grids.fixed, grids.moving, grids.fixed_mask.value_or(Grid()), grids.moving_mask.value_or(Grid())}) {
      require(LevelGrid(grid, 1).padded.count() <= kMostSweptVoxels && grid.size[0] + 2 <= kLongestSweepRow,
              fmt::format("images of fewer than {} voxels, and {} in a row", kMostSweptVoxels,
                          kLongestSweepRow - 1));
    }
    const double finest = std::min(grids.fixed.spacing.head(dimension).minCoeff(),
                                   grids.moving.spacing.head(dimension).minCoeff());
    for (const AntsStage::Level& level : stage.levels) {
      require(level.sigma >= 0 && level.sigma / (stage.sigmas_in_voxels ? 1 : finest) <= kLargestSigma,
              fmt::format("smoothing sigmas from 0 to {} voxels", kLargestSigma));
    }
  }
  require(
      std::ranges::any_of(stage.metrics, [](const AntsStage::Metric& metric) { return metric.weight > 0; }),
      "a metric whose weight is above 0");
  for (const AntsStage::Level& level : stage.levels) {
    require(level.iterations >= 0 && level.iterations <= kMaxIterations,
            fmt::format("0 to {} iterations at each level", kMaxIterations));
    require(level.shrink >= 1 && level.shrink <= kMaxPyramidFactor,
            fmt::format("shrink factors from 1 to {}", kMaxPyramidFactor));
  }
  require(stage.sampler == AntsSampler::none || (stage.sampled_share > 0 && stage.sampled_share <= 1),
          "a sampled share above 0 and at most 1");
  require(!std::isnan(stage.threshold), "a convergence threshold that is a number");
  require(stage.window >= 2 && stage.window <= kLongestWindow,
          fmt::format("a convergence window from 2 to {}", kLongestWindow));
  require(stage.winsorize[0] >= 0 && stage.winsorize[0] < stage.winsorize[1] && stage.winsorize[1] <= 1,
          "two rising quantiles from 0 to 1 to winsorize by");
  require(stage.flat_below >= 1e-18 && stage.flat_below <= 1,
          "a sum of squares for flat boxes from 1e-18 to 1");
  for (const double variance : {stage.update_variance, stage.total_variance})
    require(variance >= 0 && variance <= kLargestVariance,
            fmt::format("variances from 0 to {}", kLargestVariance));
  for (const std::vector<double>* mesh : {&stage.update_mesh, &stage.total_mesh}) {
    require(std::ranges::all_of(*mesh, is_weight) && (mesh->size() <= 1 || std::ssize(*mesh) == dimension),
            fmt::format("meshes that are one distance, or {} numbers of cells", dimension));
  }
  require(stage.spline_order >= 1 && stage.spline_order <= 5, "a spline order from 1 to 5");
  const std::size_t weights =
      stage.is_linear() ? starting_link(stage.model, dimension, {}).parameters.size() : dimension;
  require(std::ranges::all_of(stage.restriction, is_weight) &&
              (stage.restriction.empty() || stage.restriction.size() == weights),
          fmt::format("a restriction of {} weights, each 0 or more", weights));
}

Operation outline_stage_level(const std::string& name, const LevelSizes& sizes, std::int64_t held_bytes) {
  // Rough costs in seconds, which only decide whether `auto` starts a GPU. Levels mostly converge early.
  constexpr double kLinearSample = 30e-9, kLinearLaunches = 600e-6, kSynVoxel = 50e-9, kSynLaunches = 2e-3;
  constexpr int kUsualIterations = 40;
  const int dimension = sizes.grid.voxels.dimension;
  const bool is_linear = sizes.stage.is_linear();
  const double steps =
      std::min(sizes.iterations(), kUsualIterations) * static_cast<double>(sizes.pairs.size());
  const Footprint footprint = level_footprint(sizes);
  return {name,
          [footprint](int) { return footprint; },
          footprint.fixed.total + held_bytes,
          steps * (is_linear ? kLinearSample : kSynVoxel) * static_cast<double>(product(sizes.layer_size())),
          steps * (is_linear ? kLinearLaunches : kSynLaunches),
          {opencl::BasicVariant{}, opencl::DenseVariant{dimension}, opencl::SweepVariant{dimension}}};
}

}  // namespace

LevelSizes level_sizes(const AntsStage& stage, int number, std::span<const PairGrids> pairs,
                       bool has_detour) {
  LevelSizes sizes{
      stage, number, {pairs[stage.metrics.front().pair].fixed, stage.levels[number].shrink}, {}, has_detour};
  for (const AntsStage::Metric& metric : stage.metrics) sizes.pairs.push_back(pairs[metric.pair]);
  return sizes;
}

Footprint level_footprint(const LevelSizes& sizes) {
  if (!sizes.stage.is_linear()) return syn_footprint(sizes);
  return sizes.iterations() > 0 ? linear_footprint(sizes) : Footprint{};
}

LinearLink starting_link(AntsModel model, int dimension, const Chain& earlier) {
  constexpr std::array kKinds{LinearKind::translation, LinearKind::euler, LinearKind::similarity,
                              LinearKind::affine};
  LinearLink link = LinearLink::identity(kKinds.at(static_cast<std::size_t>(model)), dimension);
  for (const Link& before : earlier) {
    const auto* linear = std::get_if<LinearLink>(&before.shape);
    if (linear == nullptr || linear->kind == LinearKind::translation) continue;
    link.centre = linear->centre;
    break;
  }
  return link;
}

}  // namespace ants

RegistrationOutline outline_ants(std::span<const PairGrids> pairs, const Chain& initial,
                                 std::span<const AntsStage> stages) {
  if (pairs.empty() || stages.empty()) throw InputError("a registration needs a pair of images and a stage");
  if (std::ssize(initial) + std::ssize(stages) > kMaxChainLinks)
    throw InputError(fmt::format("a chain has at most {} transforms", kMaxChainLinks));
  RegistrationOutline outline = outline_registration(pairs, initial, {});
  std::int64_t images = 0;
  for (const PairGrids& pair : pairs) images += (pair.fixed.count() + pair.moving.count()) * kFloatBytes;
  std::int64_t fields = 0;
  for (int number = 0; number < std::ssize(stages); ++number) {
    const AntsStage& stage = stages[number];
    ants::check_stage(stage, number, pairs);
    std::vector<Operation>& operations = outline.stages.emplace_back();
    for (int level = 0; level < std::ssize(stage.levels); ++level) {
      // The images are there as they were read, as they were prepared, and smoothed for the levels to come.
      const std::int64_t forms =
          1 + (&stage == &stages.back() ? std::ssize(stage.levels) - level : std::ssize(stage.levels));
      operations.push_back(ants::outline_stage_level(
          level_name({number, level}), ants::level_sizes(stage, level, pairs, !is_linear(outline.shapes)),
          forms * images + fields));
    }
    const Grid& fixed = pairs[stage.metrics.front().pair].fixed;
    Link shape = added_field_shape(ants::LevelGrid(fixed, stage.levels.back().shrink).voxels);
    if (stage.is_linear()) shape.shape = ants::starting_link(stage.model, fixed.dimension, {});
    outline.shapes.insert(outline.shapes.begin(), {shape.shape});
    if (!stage.is_linear()) fields += 2 * fixed.count() * kFloat4Bytes;
  }
  return outline;
}

RegistrationOutline outline_ants_as_link(std::span<const PairGrids> pairs, const Chain& initial,
                                         std::span<const AntsStage> stages) {
  RegistrationOutline outline = outline_ants(pairs, initial, stages);
  const Grid& fixed = pairs.front().fixed;
  Link joined{LinearLink::identity(LinearKind::affine, fixed.dimension)};
  if (!is_linear(outline.shapes)) {
    outline.stages.back().push_back(outline_warp(
        "the field", {fixed, outline.shapes, ResampleOutput::displacement}, fixed.count() * kFloat4Bytes));
    joined = added_field_shape(fixed);
  }
  outline.shapes.erase(outline.shapes.begin(), outline.shapes.begin() + std::ssize(stages));
  outline.shapes.push_back(joined);
  return outline;
}

}  // namespace voxwarp
