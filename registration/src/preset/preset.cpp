#include "preset/preset.h"

#include <fmt/core.h>

#include <Eigen/Geometry>

#include "core/error.h"
#include "dense/fields.h"
#include "preset/dense_trials.h"
#include "preset/linearity.h"
#include "preset/stages.h"
#include "preset/validation.h"
#include "run/stage.h"
#include "run/suitability.h"

namespace voxwarp {
namespace preset {
namespace {

using Kind = PresetOptions::Kind;

ImagePtr clamped(const Image& image, float low, float high) {
  auto tamed = std::make_shared<Image>(image.grid);
  std::transform(image.voxels.data(), image.voxels.data() + image.grid.count(), tamed->voxels.data(),
                 [&](float value) { return std::clamp(value, low, high); });
  return tamed;
}

/// The edge of padding would pass for the strongest structure, and a few wild voxels would leave all the
/// others in one bin of a histogram.
PreparedImage prepared(ImagePtr image, const std::shared_ptr<const Mask>& mask) {
  if (const std::optional<float> level = level_for_padding(*image))
    image = clamped(*image, *level, HUGE_VALF);
  const ImageStatistics statistics(*image, mask.get());
  const float room = (statistics.high - statistics.low) / 4;
  if (statistics.has_outliers) image = clamped(*image, statistics.low - room, statistics.high + room);
  return {image, mask, statistics};
}

std::array<ImagePair, 1> pair_of(const PreparedImage& fixed, const PreparedImage& moving) {
  return {{{fixed.image, moving.image, fixed.mask, moving.mask}}};
}

LinearKind linear_kind(const PresetOptions& options) {
  return options.kind == Kind::rigid ? LinearKind::euler : LinearKind::affine;
}

std::vector<StageOptions> stages_of(const PairGrids& grids, double extent, const PresetOptions& options) {
  std::vector stages{
      linear_stage(linear_kind(options), options.kind != Kind::deformable, grids, extent, options.best)};
  if (options.kind != Kind::deformable) return stages;
  // The second is the one to fall back on, if there is a choice.
  constexpr double kVeryStiff = 8;
  stages.push_back(spline_stage(grids, extent, options.smoothness >= kVeryStiff, options.best));
  if (!options.smoothness) stages.push_back(spline_stage(grids, extent, true, options.best));
  return stages;
}

/// In smooth images, mutual information also gains by bending one contrast into another that fills its
/// histogram more evenly. Where the images have one contrast, correlation therefore gets a try as well.
StageResult fit(const StageOptions& stage, const std::string& name, const PreparedImage& fixed,
                const PreparedImage& moving, const Chain& chain, RunContext& context) {
  constexpr double kOneContrast = 0.9, kCurved = 0.005, kClearlyLess = 0.67;
  const bool is_spline = std::holds_alternative<SplineOptions>(stage.transform);
  const auto attempt = [&](const StageOptions& options, const std::string& title) {
    StageResult result = run_stage(options, is_spline ? 1 : 0, pair_of(fixed, moving), chain, context);
    result.summary.name = title;
    Chain whole = chain;
    whole.push_back(result.link);
    return std::pair(result, linearity_of(fixed, moving, whole).straight);
  };
  const auto [first, straight] = attempt(stage, name);
  const Linearity before = linearity_of(fixed, moving, chain);
  // A B-spline is supple enough for correlation to straighten a curve that is real.
  if (std::max(straight, before.straight) < kOneContrast || (is_spline && before.curved > kCurved))
    return first;
  const auto [rival, rival_straight] = attempt(by_correlation(stage), name + " by correlation");
  return 1 - rival_straight < kClearlyLess * (1 - straight) ? rival : first;
}

/// The axis along which a 3D grid has a single slice.
std::optional<int> slice_axis(const Grid& grid) {
  if (grid.dimension == 2 || std::ranges::count(grid.size, 1) != 1) return std::nullopt;
  return static_cast<int>(std::ranges::find(grid.size, 1) - grid.size.begin());
}

Vec3 across(const Grid& grid, int axis, const Mat3& matrix = Mat3::Identity()) {
  return (matrix * grid.direction.col((axis + 1) % 3)).cross(matrix * grid.direction.col((axis + 2) % 3));
}

/// Two single slices cannot see a tilt or a shift within their thickness. This lays one on the other.
Affine laid_flat(const Affine& map, const Grid& fixed, const Grid& moving) {
  const std::optional<int> from = slice_axis(fixed), to = slice_axis(moving);
  if (!from || !to) return map;
  const Vec3 normal = across(moving, *to).normalized(),
             mapped = across(fixed, *from, map.matrix).normalized();
  const Vec3 axis = mapped.cross(normal) * (mapped.dot(normal) < 0 ? -1 : 1);
  const Mat3 matrix =
      Eigen::AngleAxisd(std::asin(std::min(axis.norm(), 1.0)), axis.normalized()) * map.matrix;
  Vec3 centre = map(fixed.centre().mm);
  centre -= normal * normal.dot(centre - moving.origin.mm);
  return {matrix, centre - matrix * fixed.centre().mm};
}

/// One slice says nothing of what a map does across it. This one keeps the slice's normal a normal.
Affine settled_across(Affine map, const Grid& grid) {
  const std::optional<int> axis = slice_axis(grid);
  if (!axis) return map;
  const Vec3 normal = across(grid, *axis).normalized(), mapped = across(grid, *axis, map.matrix);
  const Vec3 change = mapped / std::sqrt(mapped.norm()) - map.matrix * normal;
  map.matrix += change * normal.transpose();
  map.offset -= change * normal.dot(grid.origin.mm);
  return map;
}

/// `chain` with a B-spline after it, and the images as they then are.
struct SplineResult {
  Chain chain;
  DenseImages images;
  ValidationScores scores;
  StageSummary summary;
};

/// Returns `chain` with a B-spline after it and, if that helps, a dense field before it.
Chain deformed(const PreparedImage& fixed, const PreparedImage& moving, const Chain& chain,
               std::span<const StageOptions> splines, const PresetOptions& options, RunContext& context) {
  const Grid& grid = fixed.image->grid;
  const std::vector<Grid> grids =
      dense_grids(grid, fixed.statistics.object, most_dense_voxels(grid.dimension, options));
  const auto bend = [&](const StageOptions& stage, const std::string& name, const Chain& before) {
    SplineResult bent{before};
    StageResult result = fit(stage, name, fixed, moving, before, context);
    bent.chain.push_back(std::move(result.link));
    bent.summary = std::move(result.summary);
    const Timers::Scope timer(context.log.timers(), "stage 2");
    bent.images = dense_images(fixed, moving, bent.chain, grids.front(), context);
    bent.scores = validation_scores(bent.images, {});
    return bent;
  };
  SplineResult bent = bend(splines.front(), "B-spline", chain);
  if (splines.size() > 1 && bent.scores.detail < kSharedDetail) {
    // Little speaks for the supple spline, so it must do clearly better than the stiff one.
    constexpr double kClearGain = 0.015;
    SplineResult stiff = bend(splines.back(), "stiff B-spline", chain);
    const bool prefers_stiff = bent.scores.detail < stiff.scores.detail + kClearGain;
    if (prefers_stiff) bent = std::move(stiff);
  }
  context.log.add_stage(bent.summary);
  // Images that agree this well show the same thing, and the size of the cells may be all that is left.
  constexpr double kSameDetail = 0.8;
  const std::optional<StageOptions> finer = finer_spline_stage(splines.front(), grid);
  if (finer && !options.smoothness && bent.scores.detail > kSameDetail) {
    SplineResult fine = bend(*finer, "fine B-spline", bent.chain);
    if (fine.scores.detail > bent.scores.detail && fine.scores.information > bent.scores.information) {
      bent = std::move(fine);
      context.log.add_stage(bent.summary);
    }
  }
  const Timers::Scope timer(context.log.timers(), "stage 2");
  if (const std::optional<Link> dense = refine_densely(bent.images, grids, grid, options, context))
    bent.chain.insert(bent.chain.begin(), *dense);
  return bent.chain;
}

}  // namespace

Chain run_preset(const ImagePair& pair, const Chain& initial, const PresetOptions& options,
                 RunContext& context) {
  const Grid& grid = pair.fixed->grid;
  std::optional<Timers::Scope> timer(std::in_place, context.log.timers(), "search");
  const PreparedImage fixed = prepared(pair.fixed, pair.fixed_mask),
                      moving = prepared(pair.moving, pair.moving_mask);
  const std::vector<StageOptions> stages = stages_of(
      pair.grids(), initial.empty() ? std::min(fixed.extent(), moving.extent()) : fixed.extent(), options);
  Chain chain = initial;
  Affine start;
  if (initial.empty()) {
    start = search_pose(fixed, moving, options.kind != Kind::rigid, context);
    chain.push_back({affine_link(start, grid.dimension, grid.centre())});
  }
  timer.reset();

  const char* name = options.kind == Kind::rigid ? "rigid" : "affine";
  const StageResult linear = fit(stages[0], name, fixed, moving, chain, context);
  context.log.add_stage(linear.summary);
  const auto& found = std::get<LinearLink>(linear.link.shape);
  chain = initial;
  Affine map = found.affine();
  if (initial.empty()) map = settled_across(laid_flat(map * start, grid, pair.moving->grid), grid);
  chain.push_back({link_for(map, found.kind, grid.dimension, map_point(initial, grid.centre()))});
  if (options.kind != Kind::deformable) return chain;

  const Chain whole = deformed(fixed, moving, chain, std::span(stages).subspan(1), options, context);
  timer.emplace(context.log.timers(), "field");
  chain.push_back(added_field(whole, chain, grid, context));
  return chain;
}

}  // namespace preset

RegistrationOutline outline_preset(const PairGrids& grids, const Chain& initial,
                                   const PresetOptions& options) {
  const Grid& fixed = grids.fixed;
  if (options.smoothness &&
      !(*options.smoothness >= kLeastSmoothness && *options.smoothness <= kMostSmoothness))
    throw InputError(
        fmt::format("the smoothness must be from {} to {} voxels", kLeastSmoothness, kMostSmoothness));
  if (options.smoothness && options.kind != PresetOptions::Kind::deformable)
    throw InputError("only the deformable preset has a smoothness");
  check_pairs(std::array{grids}, initial);
  std::vector<StageOptions> stages = preset::stages_of(grids, extent_of(fixed.box(), fixed), options);
  if (stages.size() > 2) stages.pop_back();
  RegistrationOutline outline = outline_registration(std::array{grids}, initial, stages);
  outline.shapes.resize(initial.size() + 1);
  if (options.kind != PresetOptions::Kind::deformable) return outline;
  outline.shapes.push_back(added_field_shape(fixed));
  std::vector<Operation>& dense = outline.stages.emplace_back(preset::outline_dense_trials(
      dense_grids(fixed, fixed.box(), preset::most_dense_voxels(fixed.dimension, options)), options));
  // The dense field goes in, and one on the fixed grid comes out.
  dense.push_back(outline_warp(
      "the field", {fixed, outline.shapes, ResampleOutput::displacement},
      std::min(fixed.count(), preset::most_dense_voxels(fixed.dimension, options)) * kFloat4Bytes));
  for (Operation& operation : dense)
    operation.host_bytes += (fixed.count() + grids.moving.count()) * kFloatBytes;
  return outline;
}

}  // namespace voxwarp
