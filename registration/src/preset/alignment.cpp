#include "preset/alignment.h"

#include <fmt/core.h>

#include <Eigen/Geometry>

#include "constants.h"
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
SearchResult searched(const PreparedPair& images, EdgePyramids& edges, const PresetOptions& options,
                      RunLog& log) {
  const bool rigid = options.kind == PresetOptions::Kind::rigid;
  const PreparedPair whole{unmasked(images.fixed), unmasked(images.moving)};
  if (images.fixed.extent() > kSmallMask * whole.fixed.extent() &&
      images.moving.extent() > kSmallMask * whole.moving.extent())
    return search_pose(edges, {}, rigid, log);
  EdgePyramids whole_edges(whole.fixed, whole.moving);
  SearchResult around = search_pose(whole_edges, {}, rigid, log);
  Pose& expected = around.mirror && options.allow_mirror ? *around.mirror : around.best;
  const Pose near = refine_pose(edges, expected.map, rigid, log);
  const Pose elsewhere = search_pose(edges, expected.map, rigid, log).best;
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

/// The pose that the images' edges give, from a search or from a linear initial chain.
Pose pose_by_edges(const PreparedPair& images, const Chain& initial, const PresetOptions& options,
                   PresetFindings& findings, RunLog& log) {
  const Timers::Scope timer(log.timers(), "search");
  log.observer().progress("search", 0);
  EdgePyramids edges(images.fixed, images.moving);
  if (!initial.empty())
    return refine_pose(edges, linear_part(initial), options.kind == PresetOptions::Kind::rigid, log);
  const SearchResult found = searched(images, edges, options, log);

  findings.lead = found.lead;
  findings.took_mirror = found.mirror && options.allow_mirror;
  findings.mirror_fits_better = found.mirror && !options.allow_mirror;
  if (findings.took_mirror)
    log.note("The moving image is a mirror image of the fixed one, and the transform mirrors it.");
  return findings.took_mirror ? *found.mirror : found.best;
}

}  // namespace

Link align_linearly(const PreparedPair& images, const Chain& initial, const PresetOptions& options,
                    PresetFindings& findings, RunContext& context) {
  const Grid &grid = images.fixed.image->grid, &moving = images.moving.image->grid;
  const auto after_initial = [&](const Affine& map) {
    Chain chain = initial;
    chain.emplace_back().shape = affine_link(map, grid.dimension, grid.centre());
    return chain;
  };
  Affine map;
  if (is_linear(initial)) {
    const Pose pose = pose_by_edges(images, initial, options, findings, context.log);
    findings.significance = pose.match.significance;
    map = pose.map * linear_part(initial).inverse();
  }

  // Mutual information reads every voxel, and so is more precise than the edge maps unless shading or a
  // difference of anatomy leads it away.
  const Chain start = after_initial(map);
  const double extent = std::min(
      images.fixed.extent(), images.moving.extent() / mean_scale(linear_part(start).matrix, grid.dimension));
  const PairGrids grids{grid, moving};
  const bool rigid = options.kind == PresetOptions::Kind::rigid;
  StageResult stage = fit_by_best_measure(
      linear_stage(options, grids, extent, mean_scale(linear_part(start).matrix, grid.dimension)),
      rigid ? "rigid" : "affine", images, start, context);
  const Affine refined = std::get<LinearLink>(stage.link.shape).affine() * map;
  const Validator validator(images, start, context);
  const EdgeMatch before = validator.match(start);
  const bool is_proper = determinant(refined.matrix) * determinant(map.matrix) > 0;
  const EdgeMatch after = is_proper ? validator.match(after_initial(refined)) : EdgeMatch{};
  stage.summary.left_out =
      !(after.significance >= kKeptSignificance * before.significance &&
        after.correlation >= kKeptSignificance * before.correlation - kCorrelationNoiseFloor);
  stage.summary.levels.back().stop_reason = decision(!stage.summary.left_out, before, after);
  if (!stage.summary.left_out) map = refined;
  if (!is_linear(initial)) findings.significance = (stage.summary.left_out ? before : after).significance;
  context.log.add_stage(std::move(stage.summary));

  if (initial.empty()) map = settled_across(laid_flat(map, grid, moving), grid);
  // Euler angles cannot hold a mirror.
  const LinearKind kind = rigid && !findings.took_mirror ? LinearKind::euler : LinearKind::affine;
  return {link_for(map, kind, grid.dimension, map_point(initial, grid.centre()))};
}

}  // namespace voxwarp::preset
