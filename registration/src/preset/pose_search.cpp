#include "preset/pose_search.h"

#include <Eigen/Geometry>
#include <cmath>
#include <numbers>

#include "constants.h"
#include "core/parallel.h"
#include "edges/shift_search.h"

namespace voxwarp::preset {
namespace {

constexpr double kTurn = 2 * std::numbers::pi, kDegree = kTurn / 360;

using Poses = std::vector<Pose>;

Mat3 turn_about(const Vec3& axis, double angle) {
  return Eigen::AngleAxisd(angle, axis.normalized()).matrix();
}
Mat3 reflection_across(const Vec3& normal) { return Mat3::Identity() - 2 * normal * normal.transpose(); }

/// A super-Fibonacci spiral (Alexa, 2022), which spreads any number of rotations evenly.
std::vector<Mat3> rotations_in_space(int count) {
  std::vector<Mat3> rotations;
  for (int i = 0; i < count; ++i) {
    const double s = i + 0.5, inner = std::sqrt(s / count), outer = std::sqrt(1 - s / count);
    const double alpha = kTurn * s / std::numbers::sqrt2, beta = kTurn * s / 1.533751168755204;
    rotations.push_back(Eigen::Quaterniond(inner * std::sin(alpha), inner * std::cos(alpha),
                                           outer * std::sin(beta), outer * std::cos(beta))
                            .matrix());
  }
  return rotations;
}

int shortest_axis(const Grid& grid) {
  int shortest = 2;
  if (grid.dimension == 3) to_vector(grid.size).minCoeff(&shortest);
  return shortest;
}

/// Rises from 0, and levels off at 1 once `value` is well past `scale`.
double saturating(double value, double scale) { return 1 - std::exp(-std::pow(value / scale, 2)); }

class PoseSearch {
 public:
  PoseSearch(EdgePyramids& edges, const Affine& expected, Freedom freedom, RunLog& log)
      : edges_(edges),
        expected_(expected),
        freedom_(freedom),
        log_(log),
        dimension_(edges.fixed.dimension()),
        flat_(edges.thick_axes() < 3),
        fixed_grid_(edges.fixed.at(edges.fixed.extent() / kCoarseCells3D).grid),
        normal_(fixed_grid_.direction.col(shortest_axis(fixed_grid_))),
        upright_(expected.matrix) {
    if (!flat_ || dimension_ == 2) return;
    // Two slices can only be compared in one plane.
    const Grid& moving = edges.moving.at(edges.moving.extent() / kCoarseCells3D).grid;
    const Vec3 from = (upright_ * normal_).normalized(), to = moving.direction.col(shortest_axis(moving));
    const Vec3 axis = from.cross(to) * (from.dot(to) < 0 ? -1 : 1);
    upright_ = turn_about(axis, std::asin(std::min(axis.norm(), 1.0))) * upright_;
  }

  SearchResult run() {
    // The stages go from the likeliest poses to the least, and end once nothing that is left could win.
    add_finalists(near_expected());
    if (may_turn() && best(false).match.correlation < kCopyCorrelation) {
      add_finalists(at_scales(any_turn(), {1}));
      if (flat_ && !is_decided()) add_finalists(any_turn_finely());
      if (may_scale() && !is_decided()) add_finalists(other_scales());
      add_finalists(reflections_of(best(false)));
      // A nearly symmetric object may have been found by its mirror image alone.
      if (best(true).score > best(false).score) add_finalists(reflections_of(best(true)));
    }
    SearchResult result{best(false)};
    if (const Pose mirror = best(true);
        mirror.score > kClearMirror * std::max(result.best.score, kLeastMirrorScore))
      result.mirror = mirror;
    result.lead = lead_of(result.mirror.value_or(result.best));
    return result;
  }

  Pose refined() {
    Poses poses{{expected_}};
    fit(poses, 0);
    poses.push_back({expected_});
    add_finalists(poses);
    return best(false);
  }

 private:
  bool may_turn() const { return freedom_ >= Freedom::rigid; }
  bool may_scale() const { return freedom_ >= Freedom::similarity; }

  bool is_mirror(const Pose& pose) const {
    return determinant(pose.map.matrix) * determinant(expected_.matrix) < 0;
  }

  bool is_decided() const {
    return best(false).match.significance >= kDecisiveSignificance * chance_significance(edges_.thick_axes());
  }

  Pose best(bool mirror) const {
    Pose found{.map = expected_, .score = -HUGE_VAL};
    for (const Pose& pose : finalists_) {
      if (is_mirror(pose) == mirror && pose.score > found.score) found = pose;
    }
    return found;
  }

  /// About how far apart two poses put the object, as a share of its extent.
  double distance(const Pose& a, const Pose& b) const {
    const Vec3 centre = fixed_grid_.centre().mm;
    const double scale = mean_scale(a.map.matrix, dimension_);
    return (a.map(centre) - b.map(centre)).norm() /
               std::min(edges_.fixed.extent() * scale, edges_.moving.extent()) +
           (a.map.matrix - b.map.matrix).norm() / scale / 4;
  }

  /// Mirror images are no rivals, since most anatomy is nearly symmetric.
  std::optional<double> lead_of(const Pose& winner) const {
    double rival = 0;
    for (const Pose& pose : compared_) {
      if (!is_mirror(pose) && distance(winner, pose) > kRivalDistance)
        rival = std::max(rival, pose.middle_significance);
    }
    return rival > 0 ? std::optional(std::max(winner.middle_significance, winner.match.significance) / rival)
                     : std::nullopt;
  }

  Mat3 scaling(double scale) const { return Vec3(scale, scale, dimension_ == 3 ? scale : 1).asDiagonal(); }

  /// A pose pays for each way in which it leaves the expected one. It pays a share of its significance, since
  /// wrong poses of real anatomy match far better than chance, and a sum for the many others that were tried
  /// with it.
  double score_of(const Affine& map, double significance) const {
    const Mat3 change = inverse(upright_) * map.matrix, rotation = nearest_orthogonal(change);
    const double scale = mean_scale(change, dimension_), log_scale = std::abs(std::log(scale));
    const double strain = (rotation.transpose() * change * scaling(1 / scale) - Mat3::Identity()).norm();
    const double angle =
        determinant(rotation) < 0 ? kTurn / 2 : std::acos(std::clamp((rotation.trace() - 1) / 2, -1.0, 1.0));
    const Vec3 centre = fixed_grid_.centre().mm;
    const double shift = (map(centre) - expected_(centre)).norm() /
                         std::min(edges_.fixed.extent() * scale, edges_.moving.extent());
    const double turned = saturating(angle, kUsualTurn * kDegree),
                 scaled = saturating(log_scale, kUsualLogScale), shifted = saturating(shift, kUsualShift);
    const double trust = flat_ ? kTrustInPictures : 1;
    const double share =
        std::exp(-trust * (kTurnShare * turned + kScaleShare * log_scale * scaled + kShiftShare * shifted) -
                 std::pow(strain / kAbsurdStrain, 2));
    return std::max(significance, 0.0) * share - kSearchPrice * (turned + scaled + shifted);
  }

  /// The best shifts for each of the turns, which apply to the fixed image.
  Poses shifted(const std::vector<Mat3>& turns, double scale, int level, int peaks) {
    constexpr std::size_t kBetweenReports = 64;
    const EdgePair maps = edges_.at(level, upright_ * scaling(scale));
    std::vector<Mat3> matrices;
    for (const Mat3& turn : turns)
      matrices.push_back(maps.oriented({upright_ * scaling(scale) * turn}).matrix);
    Poses poses;
    for (std::size_t first = 0; first < matrices.size(); first += kBetweenReports) {
      report();
      const auto some =
          std::span(matrices).subspan(first, std::min(kBetweenReports, matrices.size() - first));
      for (const ShiftPeak& peak : best_shifts(*maps.probe, *maps.target, some, peaks))
        poses.push_back({.map = maps.oriented(peak.probe_to_target), .score = peak.height});
    }
    return poses;
  }

  /// Keeps the best `count` that are not within a few cells of a better one.
  void keep_best(Poses& poses, std::size_t count, int level) const {
    const double apart = std::ldexp(kSamePose, -level);
    std::ranges::stable_sort(poses, std::greater(), &Pose::score);
    Poses kept;
    for (const Pose& pose : poses) {
      const auto is_near = [&](const Pose& other) { return distance(pose, other) < apart; };
      if (kept.size() < count && std::ranges::none_of(kept, is_near)) kept.push_back(pose);
    }
    poses = std::move(kept);
  }

  /// Fits and scores each pose at a level.
  void fit(Poses& poses, int level) {
    report();
    std::vector<std::vector<EdgePair>> maps(poses.size());
    for (std::size_t i = 0; i < poses.size(); ++i) {
      for (int each = 0; each <= level; ++each) maps[i].push_back(edges_.at(each, poses[i].map.matrix));
    }
    parallel_for(std::ssize(poses), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) poses[i] = fitted(poses[i].map, maps[i]);
    });
  }

  /// At the last of the levels.
  Pose fitted(Affine map, const std::vector<EdgePair>& levels) const {
    const auto level = std::ssize(levels) - 1;
    const Freedom freedom = std::min(freedom_, level == 0 ? Freedom::similarity : Freedom::affine);
    if (level == 1 && may_scale())
      map = fit_edges(levels.back(), map, Freedom::rigid, true, kFitIterations / 2);
    map = fit_edges(levels.back(), map, freedom, level < kFinestEdgeLevel, kFitIterations);
    EdgeMatch match = levels.back().match(map);
    // Some pairs share their fine detail, and others only their larger shapes, so the best levels count.
    double coarser = level == 0 ? match.significance : 0;
    for (const EdgePair& maps : std::span(levels).first(level))
      coarser = std::max(coarser, maps.match(map).significance);
    const double middle = level == kFinestEdgeLevel ? coarser : std::max(coarser, match.significance);
    match.significance =
        level == kFinestEdgeLevel ? std::hypot(match.significance, middle) / std::numbers::sqrt2 : middle;
    return {map, match, middle, score_of(map, match.significance)};
  }

  /// Coarse poses that are worth a fit at the middle level.
  Poses at_scales(const std::vector<Mat3>& turns, const std::vector<double>& scales) {
    Poses poses;
    for (const double scale : scales)
      std::ranges::copy(shifted(turns, scale, 0, turns.size() == 1 ? 3 : 1), std::back_inserter(poses));
    keep_best(poses, kCoarsePoses, 0);
    fit(poses, 0);
    keep_best(poses, kMiddlePoses, 0);
    return poses;
  }

  Poses near_expected() {
    std::vector<Mat3> turns;
    const int most_turns = flat_ && may_turn() ? 2 : 0, most_rungs = flat_ && may_scale() ? 3 : 0;
    for (int i = -most_turns; i <= most_turns; ++i) turns.push_back(turn_about(normal_, 5 * i * kDegree));
    Poses poses;
    for (int rung = -most_rungs; rung <= most_rungs; ++rung)
      std::ranges::copy(shifted(turns, std::pow(EdgePyramid::kRung, 0.75 * rung), 1, flat_ ? 1 : 3),
                        std::back_inserter(poses));
    keep_best(poses, 3, 1);
    // A coarse start reaches farther, which shapes that differ need.
    Poses coarse = shifted({Mat3::Identity()}, 1, 0, 2);
    if (upright_ == expected_.matrix) coarse.push_back({expected_});
    fit(coarse, 0);
    poses.insert(poses.end(), coarse.begin(), coarse.end());
    return poses;
  }

  std::vector<Mat3> any_turn() const {
    std::vector<Mat3> turns = flat_ ? std::vector<Mat3>() : rotations_in_space(kTurnsInSpace);
    const int count = flat_ ? kTurnsInPlane : kTurnsInPlane / 2;
    // Half a turn about an axis in the plane shows a slice from behind.
    const Mat3 over = turn_about(normal_.unitOrthogonal(), kTurn / 2);
    for (int i = 0; i < count; ++i) {
      turns.push_back(turn_about(normal_, kTurn * i / count));
      if (dimension_ == 3) turns.emplace_back(turns.back() * over);
    }
    return turns;
  }

  /// For pictures that share only fine lines, which the coarsest level cannot see.
  Poses any_turn_finely() {
    std::vector<Mat3> turns;
    for (int i = 0; i < 2 * kTurnsInPlane; ++i)
      turns.push_back(turn_about(normal_, kTurn * i / (2 * kTurnsInPlane)));
    Poses poses = shifted(turns, 1, 1, 1);
    keep_best(poses, kMiddlePoses, 1);
    return poses;
  }

  Poses other_scales() {
    std::vector<double> scales;
    const int rungs = static_cast<int>(std::ceil(std::log(kGreatestSearchScale) / std::log(kScaleStep)));
    for (int rung = 1; rung <= rungs; ++rung) {
      for (const int sign : {-1, 1}) scales.push_back(std::pow(kScaleStep, sign * rung));
    }
    if (flat_) return at_scales(any_turn(), scales);
    // In space there are too many turns for every scale, so they are tried at the one that the extents
    // suggest.
    Poses poses = at_scales({Mat3::Identity()}, scales);
    const double suggested =
        edges_.moving.extent() / edges_.fixed.extent() / mean_scale(upright_, dimension_);
    const double distance = std::abs(std::log(suggested));
    if (distance > 2 * std::log(kScaleStep) && distance < std::log(kGreatestSearchScale * kScaleStep))
      std::ranges::copy(at_scales(any_turn(), {suggested}), std::back_inserter(poses));
    return poses;
  }

  /// Poses of the other handedness.
  Poses reflections_of(const Pose& pose) {
    const Mat3 change = inverse(upright_) * pose.map.matrix, found = nearest_orthogonal(change);
    std::vector<Mat3> turns;
    if (dimension_ == 2) {
      for (const Mat3& turn : any_turn()) turns.emplace_back(found * turn * reflection_across(Vec3::UnitX()));
    } else if (!flat_) {
      // A volume is mirrored by a header or a stack that has one axis the wrong way.
      for (int axis = 0; axis < 3; ++axis) {
        if (!is_mirror(pose)) turns.push_back(reflection_across(fixed_grid_.direction.col(axis)));
        turns.emplace_back(found * reflection_across(fixed_grid_.direction.col(axis)));
      }
    }
    const double scale = mean_scale(change, dimension_);
    return at_scales(
        turns, std::abs(std::log(scale)) < std::log(kScaleStep) ? std::vector{1.0} : std::vector{1.0, scale});
  }

  void add_finalists(Poses poses) {
    fit(poses, 1);
    compared_.insert(compared_.end(), poses.begin(), poses.end());
    keep_best(poses, kFinalPoses, 1);
    // The finest level is costly, and seldom lifts a pose from far behind.
    const double leader = std::max(poses.empty() ? 0 : poses.front().score, middle_score_);
    middle_score_ = leader;
    std::erase_if(poses, [&](const Pose& pose) {
      return !finalists_.empty() && pose.score < kContenderShare * leader;
    });
    fit(poses, kFinestEdgeLevel);
    finalists_.insert(finalists_.end(), poses.begin(), poses.end());
  }

  /// Lets the user stop the search, whose length is not known.
  void report() { log_.observer().progress("search", 1 - 1 / (1 + 0.1 * ++reports_)); }

  EdgePyramids& edges_;
  const Affine expected_;
  const Freedom freedom_;
  RunLog& log_;
  const int dimension_;
  const bool flat_;  ///< Both images are pictures or single slices.
  const Grid fixed_grid_;
  const Vec3 normal_;           ///< The fixed image's shortest axis.
  Mat3 upright_;                ///< The expected matrix, laid flat if need be.
  Poses compared_, finalists_;  ///< Fitted at the middle level, and at the finest.
  double middle_score_ = 0;
  int reports_ = 0;
};

double edge_cells(int thick, int level) {
  return thick == 3 ? kCoarseCells3D * std::pow(kCellGrowth3D, level)
                    : kCoarseCells2D * std::pow(kCellGrowth2D, level);
}

double finest_cells(const PreparedImage& image) {
  return edge_cells(thick_axes(image.image->grid), kFinestEdgeLevel);
}

}  // namespace

EdgePyramids::EdgePyramids(const PreparedImage& fixed_image, const PreparedImage& moving_image)
    : fixed(fixed_image,
            finest_cells(fixed_image) * std::clamp(fixed_image.extent() / moving_image.extent(), 1.0, 2.0)),
      moving(moving_image, finest_cells(moving_image) *
                               std::clamp(moving_image.extent() / fixed_image.extent(), 1.0, 2.0)) {}

EdgePair EdgePyramids::at(int level, const Mat3& fixed_to_moving) {
  return {fixed, moving, fixed_to_moving, edge_cells(thick_axes(), level)};
}

SearchResult search_pose(EdgePyramids& edges, const Affine& expected, Freedom freedom, RunLog& log) {
  return PoseSearch(edges, expected, freedom, log).run();
}

Pose pose_at(EdgePyramids& edges, const Affine& map) {
  const EdgeMatch match = edges.at(kFinestEdgeLevel, map.matrix).match(map);
  return {map, match, match.significance, match.significance};
}

Pose refine_pose(EdgePyramids& edges, const Affine& start, Freedom freedom, RunLog& log) {
  return PoseSearch(edges, start, freedom, log).refined();
}

}  // namespace voxwarp::preset
