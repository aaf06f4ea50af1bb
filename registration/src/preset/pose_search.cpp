#include "preset/pose_search.h"

#include <Eigen/Geometry>
#include <cmath>
#include <numbers>

#include "core/parallel.h"
#include "preset/pose_score.h"

namespace voxwarp::preset {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

Mat3 turn_about(const Vec3& axis, double angle) {
  return Eigen::AngleAxisd(angle, axis.normalized()).matrix();
}

/// Turns about the image's shortest axis, then in 3D a super-Fibonacci spiral (Alexa, 2022), which leaves no
/// rotation more than about 25 degrees from one of its own. The first is the identity.
std::vector<Mat3> trial_rotations(const Grid& grid) {
  constexpr int kInPlane = 36, kInSpace = 600;
  int shortest = 2;
  if (grid.dimension == 3) to_vector(grid.size).cwiseProduct(grid.spacing).minCoeff(&shortest);
  std::vector<Mat3> rotations;
  rotations.reserve(kInPlane + kInSpace);
  for (int i = 0; i < kInPlane; ++i)
    rotations.push_back(turn_about(grid.direction.col(shortest), kTurn * i / kInPlane));
  for (int i = 0; grid.dimension == 3 && i < kInSpace; ++i) {
    const double s = i + 0.5, inner = std::sqrt(s / kInSpace), outer = std::sqrt(1 - s / kInSpace);
    const double alpha = kTurn * s / std::numbers::sqrt2, beta = kTurn * s / 1.533751168755204;
    rotations.push_back(Eigen::Quaterniond(inner * std::sin(alpha), inner * std::cos(alpha),
                                           outer * std::sin(beta), outer * std::cos(beta))
                            .matrix());
  }
  return rotations;
}

/// Where the probe's centre may lie: at the target's, and on a lattice of at most `most` points round that.
/// The lattice ends `inset` inside the target's object, and is no finer than `pitch`.
std::vector<Vec3> trial_positions(const PreparedImage& target, double inset, double pitch, double most) {
  const Grid& grid = target.image->grid;
  const Box& box = target.statistics.object;
  const Vec3 middle = to_vector(box.start) + (to_vector(box.size) - Vec3::Ones()) / 2;
  const Vec3 reach =
      ((to_vector(box.size) - Vec3::Ones()).cwiseProduct(grid.spacing).array() / 2 - inset).max(0);
  Eigen::Array3d steps;
  for (; steps = (reach / pitch).array().round(), (2 * steps + 1).prod() > most;) pitch *= 1.1;
  std::vector<Vec3> positions{target.statistics.centre.mm};
  const Eigen::Array3i n = steps.cast<int>();
  for (int z = -n[2]; z <= n[2]; ++z) {
    for (int y = -n[1]; y <= n[1]; ++y) {
      for (int x = -n[0]; x <= n[0]; ++x)
        positions.push_back(grid.to_point({middle + pitch * Vec3(x, y, z).cwiseQuotient(grid.spacing)}).mm);
    }
  }
  return positions;
}

/// Moves one coordinate at a time by `step`, which a turn or scaling reaches at `radius`, for as long as that
/// helps; then by half of it, and so on.
struct Climb {
  int dimension;
  bool scales;
  double radius, step;
  int halvings;

  Pose moved(Pose pose, int coordinate, double by) const {
    if (coordinate < 3) {
      pose.position[coordinate] += by;
    } else if (coordinate < 6) {
      pose.rotation = turn_about(Vec3::Unit(coordinate - 3), by / radius) * pose.rotation;
    } else {
      pose.scale = std::clamp(pose.scale * std::exp(by / radius), 0.5, 2.0);
    }
    return pose;
  }

  template <class Score>
  Pose operator()(Pose pose, const Score& score) const {
    constexpr int kMostSweeps = 5;
    std::vector<int> coordinates = dimension == 3 ? std::vector{0, 1, 2, 3, 4, 5} : std::vector{0, 1, 5};
    if (scales) coordinates.push_back(6);
    pose.score = score(pose);
    for (int halved = 0; halved <= halvings; ++halved) {
      for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
        const double before = pose.score;
        for (const int coordinate : coordinates) {
          for (const int sign : {1, -1}) {
            Pose trial = moved(pose, coordinate, std::ldexp(sign * step, -halved));
            trial.score = score(trial);
            if (trial.score <= pose.score) continue;
            pose = trial;
            break;
          }
        }
        if (pose.score == before) break;
      }
    }
    return pose;
  }
};

/// Keeps the first `pinned` poses, and the best `count` of the others that lie more than `apart` from all
/// before.
void keep_best(std::vector<Pose>& poses, std::size_t pinned, std::size_t count, double radius, double apart) {
  const auto others = poses.begin() + static_cast<std::ptrdiff_t>(pinned);
  std::stable_sort(others, poses.end(), [](const Pose& a, const Pose& b) { return a.score > b.score; });
  std::vector<Pose> kept(poses.begin(), others);
  for (auto pose = others; pose != poses.end() && kept.size() < pinned + count; ++pose) {
    const auto is_near = [&](const Pose& other) {
      return (other.position - pose->position).norm() + radius * (other.rotation - pose->rotation).norm() <
             apart;
    };
    if (std::none_of(kept.begin(), kept.end(), is_near)) kept.push_back(*pose);
  }
  poses = std::move(kept);
}

/// Thumbnails at `spacing` and at a half and a quarter of it, with more samples on each.
std::vector<PoseScore> scores_from(const PreparedImage& probe, const PreparedImage& target, double spacing,
                                   RunContext& context) {
  std::vector<PoseScore> scores;
  std::array images{probe.image, target.image};
  for (const auto& [share, samples] : {std::pair(0.25, 8192), {0.5, 4096}, {1.0, 1024}}) {
    for (ImagePtr& image : images)
      image = filtered(image, shrinking_to(image->grid, share * spacing), "thumbnails", context);
    scores.emplace(scores.begin(), probe, *images[0], target, *images[1], samples);
  }
  return scores;
}

/// A `hint` at the answer, if there is one, is kept unless another pose is far better.
Affine search(const PreparedImage& fixed, const PreparedImage& moving, bool scales,
              const std::optional<Affine>& hint, RunContext& context) {
  // The smaller object is looked for in the larger.
  const bool backward = thick_axes(moving.image->grid) < thick_axes(fixed.image->grid) ||
                        (thick_axes(moving.image->grid) == thick_axes(fixed.image->grid) &&
                         moving.extent() < 0.9 * fixed.extent());
  const PreparedImage& probe = backward ? moving : fixed;
  const PreparedImage& target = backward ? fixed : moving;
  const int dimension = probe.image->grid.dimension;
  const double extent = probe.extent(), radius = extent / 2;
  const double spacing = extent / (thick_axes(probe.image->grid) == 3 ? 16 : 24);
  const std::vector<PoseScore> scores = scores_from(probe, target, spacing, context);

  // The headers' own pose, and its rotation at any overlap, are the likeliest. They stay in to the end.
  constexpr std::size_t kLikely = 2;
  const std::vector<Mat3> rotations = trial_rotations(probe.image->grid);
  std::vector<Pose> poses(kLikely + rotations.size());
  poses[0].position = probe.statistics.centre.mm;
  const std::vector<Vec3> inner =
      trial_positions(target, dimension == 3 ? 0.4 * extent : 0, 2 * spacing, dimension == 3 ? 250 : 1500);
  const std::vector<Vec3> any = trial_positions(target, -0.1 * extent, 1.5 * spacing, 8000);
  parallel_for(std::ssize(poses) - 1, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i)
      poses[i + 1] =
          scores[0].best_position(rotations[std::max<std::int64_t>(i - 1, 0)], i == 0 ? any : inner);
  });

  constexpr std::array<std::size_t, 3> kKept{48, 8, 2};
  for (std::size_t round = 0; round < scores.size(); ++round) {
    context.log.observer().progress("search", static_cast<double>(round + 1) / 4);
    const double step = std::ldexp(spacing, -static_cast<int>(round));
    keep_best(poses, kLikely, kKept[round], radius, 2 * step);
    const Climb climb{dimension, scales && round > 0, radius, step, round == 0 ? 2 : 1};
    parallel_for(std::ssize(poses), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) poses[i] = climb(poses[i], scores[round]);
    });
  }
  if (hint) {
    const Affine map = backward ? hint->inverse() : *hint;
    Pose hinted{map.matrix, map(probe.statistics.centre.mm), map.matrix.col(0).norm()};
    hinted.rotation.topLeftCorner(dimension, dimension) /= hinted.scale;
    const auto stretched = [&](const Pose& pose) { return scores.back().stretched(pose); };
    for (Pose& pose : poses) pose.score = stretched(pose);
    hinted = Climb{dimension, false, radius, spacing / 2, 2}(hinted, stretched);
    constexpr double kTrustInHint = 0.3;
    hinted.score += kTrustInHint * std::abs(hinted.score);
    poses.push_back(hinted);
  }
  // A nearly symmetric object must not be turned for a trifle.
  constexpr double kBenefitOfDoubt = 0.03;
  for (std::size_t i = 0; i < kLikely; ++i) poses[i].score += kBenefitOfDoubt * std::abs(poses[i].score);
  const Pose& best = *std::max_element(poses.begin(), poses.end(),
                                       [](const Pose& a, const Pose& b) { return a.score < b.score; });
  Mat3 matrix = best.rotation;
  matrix.topLeftCorner(dimension, dimension) *= best.scale;
  const Affine found{matrix, best.position - matrix * probe.statistics.centre.mm};
  return backward ? found.inverse() : found;
}

PreparedImage unmasked(const PreparedImage& side) {
  return side.mask ? PreparedImage{side.image, nullptr, ImageStatistics(*side.image, nullptr)} : side;
}

}  // namespace

Affine search_pose(const PreparedImage& fixed, const PreparedImage& moving, bool scales,
                   RunContext& context) {
  // What a small mask holds is often too plain to be told from other places, unlike its surroundings.
  constexpr double kSmall = 0.6;
  const PreparedImage whole_fixed = unmasked(fixed), whole_moving = unmasked(moving);
  std::optional<Affine> hint;
  if (fixed.extent() < kSmall * whole_fixed.extent() || moving.extent() < kSmall * whole_moving.extent())
    hint = search(whole_fixed, whole_moving, scales, std::nullopt, context);
  return search(fixed, moving, scales, hint, context);
}

}  // namespace voxwarp::preset
