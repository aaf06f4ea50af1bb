#include "preset/alignment.h"

#include <fmt/format.h>

#include <Eigen/Geometry>

#include "constants.h"
#include "preset/landmark_fit.h"
#include "preset/pose_search.h"
#include "preset/rival_measures.h"
#include "preset/stages.h"
#include "preset/validation.h"

namespace voxwarp::preset {
namespace {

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

PreparedImage unmasked(const PreparedImage& side) {
  return side.mask ? PreparedImage{side.image, nullptr, ImageStatistics(*side.image, nullptr)} : side;
}

/// What a small mask holds is often too plain to be told from other places, unlike its surroundings. So they
/// say where to expect it. Otherwise the headers do.
SearchResult searched(const PreparedPair& images, const PresetOptions& options, Freedom freedom,
                      RunLog& log) {
  EdgePyramids edges(images.fixed, images.moving);
  const PreparedPair whole{unmasked(images.fixed), unmasked(images.moving)};
  if (images.fixed.extent() > kSmallMask * whole.fixed.extent() &&
      images.moving.extent() > kSmallMask * whole.moving.extent())
    return search_pose(edges, {}, freedom, log);
  EdgePyramids whole_edges(whole.fixed, whole.moving);
  SearchResult around = search_pose(whole_edges, {}, freedom, log);
  Pose& expected = around.mirror && options.allow_mirror ? *around.mirror : around.best;
  const Pose near = refine_pose(edges, expected.map, freedom, log);
  const Pose elsewhere = search_pose(edges, expected.map, freedom, log).best;
  const double around_significance = expected.match.significance;
  if (elsewhere.score > kTrustInSurroundings * near.score &&
      elsewhere.match.significance > chance_significance(edges.thick_axes())) {
    expected = elsewhere;
    around.lead.reset();
  } else {
    expected = near;
    expected.match.significance = std::max(near.match.significance, around_significance);
  }
  return around;
}

Chain followed_by(Chain chain, const Affine& map, const Grid& grid) {
  chain.emplace_back().shape = affine_link(map, grid.dimension, grid.centre());
  return chain;
}

/// The nearest map of the preset's kind that moves points along the free axes alone.
Affine within_free_axes(const Affine& map, const PresetOptions& options, const Vec3& centre) {
  if (options.free_axes.empty()) return map;
  Mat3 free = Mat3::Zero();
  free.diagonal().head(free_axis_count(options)).setOnes();
  const Mat3 locked = Mat3::Identity() - free;
  Mat3 matrix = free * map.matrix + locked;
  if (freedom_of(options) != Freedom::affine) matrix = free * map.matrix * free + locked;
  if (!(determinant(matrix) * determinant(map.matrix) > 1e-6)) matrix.setIdentity();
  if (freedom_of(options) != Freedom::affine) matrix = nearest_orthogonal(matrix);
  return {matrix, centre + free * (map(centre) - centre) - matrix * centre};
}

/// Searches in one pair after another, the heaviest first, until one leaves no doubt.
Pose pose_by_search(const PresetInputs& inputs, const PresetOptions& options, PresetFindings& findings,
                    RunLog& log) {
  // With one free axis, nothing can turn.
  const Freedom freedom = free_axis_count(options) == 1 ? Freedom::translation : freedom_of(options);
  const double decisive =
      kDecisiveSignificance * chance_significance(thick_axes(inputs.first().fixed.image->grid));
  std::optional<SearchResult> found;
  for (const std::size_t pair : inputs.heaviest_first()) {
    const SearchResult own = searched(inputs.pairs[pair], options, freedom, log);
    if (!found || own.best.score > found->best.score) found = own;
    if (found->best.match.significance >= decisive) break;
  }
  findings.lead = found->lead;
  findings.took_mirror = found->mirror && options.allow_mirror;
  findings.mirror_fits_better = found->mirror && !options.allow_mirror;
  return findings.took_mirror ? *found->mirror : found->best;
}

/// Whether a match leaves no doubt, and the landmarks lie as near to its chain as their scatter explains.
bool outweighs_landmarks(const PresetInputs& inputs, const Chain& chain, const EdgeMatch& match) {
  const PreparedImage& moving = inputs.first().moving;
  const Grid& grid = moving.image->grid;
  if (inputs.landmarks.fixed.empty() || inputs.labels ||
      match.significance < kDecisiveSignificance * chance_significance(thick_axes(grid)))
    return false;
  return distances_under(chain, inputs.landmarks).mean() <=
         typical(grid.spacing, grid) +
             kLandmarkLeeway * landmark_scatter(inputs.landmarks, grid.dimension, moving.extent());
}

/// Names the landmarks that a linear result misses by far more than the others.
void warn_of_stray_landmarks(const PresetInputs& inputs, const Chain& chain, RunLog& log) {
  constexpr std::size_t kMostNamed = 10;
  if (inputs.landmarks.fixed.empty()) return;
  const Eigen::ArrayXd distances = distances_under(chain, inputs.landmarks);
  std::vector<double> sorted(distances.begin(), distances.end());
  std::ranges::sort(sorted);
  const double median = sorted[sorted.size() / 2];
  const double limit =
      std::max(kStrayLandmark * median, kStrayLandmarkShare * inputs.first().moving.extent());
  std::vector<Eigen::Index> strays;
  for (Eigen::Index i = 0; i < distances.size() && strays.size() < kMostNamed; ++i) {
    if (distances[i] > limit) strays.push_back(i + 1);
  }
  if (strays.empty()) return;
  log.warn(fmt::format(
      "the linear result misses these landmarks, counted from 1, by up to {:.3g}, and most others by "
      "under {:.3g}: {}; check that both lists have them in the same order",
      sorted.back(), median, fmt::join(strays, ", ")));
}

/// The pose that the images' edges give, from a search or from a linear initial chain. Guidance has the last
/// word: it gives a start of its own, and rules out any pose that meets it clearly less well.
Pose first_pose(const PresetInputs& inputs, const Chain& initial, const PresetOptions& options,
                PresetFindings& findings, RunLog& log) {
  const Timers::Scope timer(log.timers(), "search");
  log.observer().progress("search", 0);
  if (initial.empty() && !inputs.is_guided()) return pose_by_search(inputs, options, findings, log);
  const PreparedPair& heaviest = inputs.pairs[inputs.heaviest_first().front()];
  EdgePyramids edges(heaviest.fixed, heaviest.moving);
  const Freedom freedom = freedom_of(options);
  if (!inputs.is_guided()) return refine_pose(edges, linear_part(initial), freedom, log);

  const Grid& grid = inputs.first().fixed.image->grid;
  const Affine given = linear_part(initial);
  Landmarks known = inputs.labels ? inputs.labels->centroids() : Landmarks();
  known.fixed.insert(known.fixed.end(), inputs.landmarks.fixed.begin(), inputs.landmarks.fixed.end());
  known.moving.insert(known.moving.end(), inputs.landmarks.moving.begin(), inputs.landmarks.moving.end());
  known.fixed = map_points(initial, std::move(known.fixed));
  const LandmarkFit fit =
      fit_landmarks(known, freedom, grid.dimension, heaviest.moving.extent(), options.allow_mirror);
  const Affine guided = fit.map * given;
  findings.took_mirror = determinant(fit.map.matrix) < 0;

  const auto misfit = [&](const Affine& map) { return inputs.misfit({{}, followed_by({}, map, grid)}); };
  const double bearable = misfit(guided) + kGuidanceSlack;
  const auto is_bearable = [&](const Pose& pose) {
    return misfit(pose.map) <= bearable ||
           outweighs_landmarks(inputs, followed_by({}, pose.map, grid), pose.match);
  };
  Pose best = pose_at(edges, guided);
  if (const Pose near = refine_pose(edges, guided, freedom, log); is_bearable(near)) best = near;
  if (fit.is_determined || !initial.empty()) return best;
  PresetFindings of_search = findings;
  const Pose found = pose_by_search(inputs, options, of_search, log);
  if (!is_bearable(found) || found.match.significance < best.match.significance) return best;
  findings = of_search;
  return found;
}

StageOptions stage_after(const PresetInputs& inputs, const Affine& linear, const PresetOptions& options) {
  const PreparedPair& images = inputs.first();
  const double scale = mean_scale(linear.matrix, images.fixed.image->grid.dimension);
  return linear_stage(options, {images.fixed.image->grid, images.moving.image->grid},
                      std::min(images.fixed.extent(), images.moving.extent() / scale), scale);
}

/// Of a map near the identity, by the iteration of Denman and Beavers.
Affine square_root(const Affine& map) {
  const auto mean = [](const Affine& a, const Affine& b) {
    return Affine{(a.matrix + b.matrix) / 2, (a.offset + b.offset) / 2};
  };
  Affine root = map, inverse_root;
  for (int step = 0; step < 12; ++step)
    std::tie(root, inverse_root) =
        std::pair(mean(root, inverse_root.inverse()), mean(inverse_root, root.inverse()));
  return root;
}

}  // namespace

Affine refine_linearly(const PresetInputs& inputs, const Chain& initial, const Affine& map,
                       const StageOptions& stage, RunContext& context, StageSummary& summary,
                       EdgeMatch& match) {
  const Grid& grid = inputs.first().fixed.image->grid;
  if (!inputs.landmarks.fixed.empty() && !inputs.labels) {
    PresetInputs images = inputs;
    images.landmarks = {};
    Affine by_images = refine_linearly(images, initial, map, stage, context, summary, match);
    if (outweighs_landmarks(inputs, followed_by(initial, by_images, grid), match)) return by_images;
  }
  constexpr std::array kNames{"translation", "rigid", "similarity", "affine"};
  const Route start{{}, followed_by(initial, map, grid)};
  StageResult result = fit_by_best_measure(
      stage, kNames.at(static_cast<std::size_t>(std::get<LinearOptions>(stage.transform).kind)), inputs,
      start.to_moving, context);
  const Affine refined = std::get<LinearLink>(result.link.shape).affine() * map;
  const Route end{{}, followed_by(initial, refined, grid)};
  const Validator validator(inputs, start.to_moving, context);
  const EdgeMatch before = validator.match(start);
  const bool is_proper = determinant(refined.matrix) * determinant(map.matrix) > 0;
  const EdgeMatch after = is_proper ? validator.match(end) : EdgeMatch{};
  // Mutual information reads every voxel, and so is more precise than the edge maps unless shading or a
  // difference of anatomy leads it away.
  bool keeps = after.significance >= kKeptSignificance * before.significance &&
               after.correlation >= kKeptSignificance * before.correlation - kCorrelationNoiseFloor;
  if (inputs.is_guided() && is_proper)
    keeps = inputs.misfit(end) <= inputs.misfit(start) + (keeps ? kGuidanceSlack : 0);
  summary = std::move(result.summary);
  summary.left_out = !keeps;
  summary.levels.back().stop_reason = decision(keeps, before, after);
  match = keeps ? after : before;
  return keeps ? refined : map;
}

Affine align_linearly(const PresetInputs& inputs, const Chain& initial, const PresetOptions& options,
                      PresetFindings& findings, RunContext& context) {
  const Grid &grid = inputs.first().fixed.image->grid, &moving = inputs.first().moving.image->grid;
  Affine map;
  if (is_linear(initial)) {
    const Pose pose = first_pose(inputs, initial, options, findings, context.log);
    findings.significance = pose.match.significance;
    map = within_free_axes(pose.map * linear_part(initial).inverse(), options,
                           map_point(initial, inputs.first().fixed.statistics.centre).mm);
  }
  if (findings.took_mirror)
    context.log.note("The moving image is a mirror image of the fixed one, and the transform mirrors it.");
  StageSummary summary;
  EdgeMatch match;
  map = refine_linearly(inputs, initial, map, stage_after(inputs, map * linear_part(initial), options),
                        context, summary, match);
  context.log.add_stage(std::move(summary));
  warn_of_stray_landmarks(inputs, followed_by(initial, map, grid), context.log);
  // The search has not seen what became of its pose.
  if (!is_linear(initial) || !options.free_axes.empty()) findings.significance = match.significance;
  if (initial.empty() && options.free_axes.empty()) map = settled_across(laid_flat(map, grid, moving), grid);
  return map;
}

Affine mean_of_both_ways(const PresetInputs& inputs, const Chain& initial, const Affine& there,
                         const PresetOptions& options, RunContext& context) {
  const Grid &grid = inputs.first().fixed.image->grid, &moving = inputs.first().moving.image->grid;
  const PresetInputs exchanged = inputs.exchanged();
  StageSummary summary;
  EdgeMatch match;
  Affine back = refine_linearly(exchanged, {}, there.inverse(),
                                stage_after(exchanged, there.inverse(), options), context, summary, match);
  summary.name += ", the other way";
  context.log.add_stage(std::move(summary));
  if (initial.empty() && options.free_axes.empty())
    back = settled_across(laid_flat(back, moving, grid), moving);
  return there * square_root((back * there).inverse());
}

}  // namespace voxwarp::preset
