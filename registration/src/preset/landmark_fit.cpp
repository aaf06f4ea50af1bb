#include "preset/landmark_fit.h"

#include <Eigen/Geometry>

#include "core/portable/sampling.h"
#include "warp/rasters.h"

namespace voxwarp::preset {
namespace {

Vec3 centroid_of(const std::vector<Point>& points, const Eigen::ArrayXd& weights) {
  Vec3 sum = Vec3::Zero();
  for (Eigen::Index i = 0; i < weights.size(); ++i) sum += weights[i] * points[i].mm;
  return sum;
}

/// The rotation R with the greatest sum of m' R f, from the sum of f m'. It is the leading eigenvector of
/// Horn's matrix (1987), as a quaternion.
Mat3 best_rotation(const Mat3& s, int dimension) {
  if (dimension == 2)
    return Eigen::AngleAxisd(std::atan2(s(0, 1) - s(1, 0), s(0, 0) + s(1, 1)), Vec3::UnitZ()).matrix();
  const Vec3 twist(s(1, 2) - s(2, 1), s(2, 0) - s(0, 2), s(0, 1) - s(1, 0));
  Eigen::Matrix4d horn;
  horn << s.trace(), twist.transpose(), twist, s + s.transpose() - s.trace() * Mat3::Identity();
  horn += (horn.norm() + 1e-300) * Eigen::Matrix4d::Identity();
  for (int squaring = 0; squaring < 24; ++squaring) {
    horn /= horn.cwiseAbs().maxCoeff();
    horn = (horn * horn).eval();
  }
  // Where several rotations tie, the first column gives the least of them.
  int column = 0;
  if (horn(0, 0) > 1e-6 * horn.diagonal().maxCoeff(&column)) column = 0;
  const Eigen::Vector4d leading = horn.col(column).normalized();
  return Eigen::Quaterniond(leading[0], leading[1], leading[2], leading[3]).matrix();
}

/// Landmarks, and what is left of their displacements, in voxels of one level.
class LandmarkLevel {
 public:
  LandmarkLevel(const Landmarks& landmarks, const Grid& grid, int free_axes) : grid_(grid) {
    const Affine to_index = grid_.point_to_index();
    for (std::size_t i = 0; i < landmarks.fixed.size(); ++i) {
      const Vec3 place = to_index(landmarks.fixed[i].mm);
      Vec3 shift = landmarks.moving[i].mm - landmarks.fixed[i].mm;
      shift.tail(3 - free_axes).setZero();
      places_.push_back(place.cwiseMax(0).cwiseMin(to_vector(grid_.size) - Vec3::Ones()));
      wanted_.emplace_back(to_index.matrix * shift);
    }
    const std::shared_ptr<Image> density = filled(grid_, 0);
    for (const Vec3& place : places_)
      spread(place, [&](std::int64_t at, float bump) { density->voxels[at] += bump; });
    for (const Vec3& place : places_) densities_.push_back(read(*density, place));
  }

  /// Null if nothing was added.
  FieldPtr field() const {
    if (displacement_.empty()) return nullptr;
    const auto made = std::make_shared<Field>(grid_);
    const Eigen::Matrix3f to_mm = grid_.index_to_point().matrix.cast<float>();
    for_each_offset(grid_, [&](std::int64_t at) {
      Eigen::Vector3f shift = Eigen::Vector3f::Zero();
      for (int axis = 0; axis < grid_.dimension; ++axis)
        shift += to_mm.col(axis) * displacement_[axis]->voxels[at];
      made->vectors[at] = {shift[0], shift[1], shift[2], 0};
    });
    return made;
  }

  /// Takes out as much of each residual as its neighbours' foretell.
  void follow_neighbours() {
    constexpr std::size_t kMostTried = 500;
    const std::vector<Vec3> left = residuals();
    double foretold = 0, square = 1e-12;
    for (std::size_t i = 0; i < left.size(); i += left.size() / kMostTried + 1) {
      Vec3 guess = Vec3::Zero();
      for (std::size_t j = 0; j < left.size(); ++j) {
        if (j != i) guess += bump_at((places_[i] - places_[j]).squaredNorm()) * left[j] / densities_[j];
      }
      foretold += guess.dot(left[i]);
      square += std::max(guess.squaredNorm(), guess.norm() * left[i].norm());
    }
    // The gain is 1 if all agree. Chance gives less than a half.
    const double gain = std::clamp(2 * foretold / square - 1, 0.0, 1.0);
    for (std::size_t i = 0; gain > 0 && left.size() > 2 && i < left.size(); ++i) add(i, gain * left[i]);
  }

  /// Leaves no residual much longer than `length`.
  void shorten_to(double length) {
    constexpr int kRounds = 6;
    for (int round = 0; round < kRounds; ++round) {
      const std::vector<Vec3> left = residuals();
      for (std::size_t i = 0; i < left.size(); ++i) {
        if (left[i].norm() > length) add(i, left[i] * (1 - 0.9 * length / left[i].norm()));
      }
    }
  }

 private:
  static constexpr double kSigma = 2, kReach = 3.5 * kSigma;

  static double bump_at(double square) {
    return square < kReach * kReach ? std::exp(-square / (2 * kSigma * kSigma)) : 0;
  }

  static double read(const Image& image, const Vec3& place) {
    const Eigen::Vector3f at = place.cast<float>();
    return read_linear(image, at[0], at[1], at[2]);
  }

  template <class Take>
  void spread(const Vec3& place, Take take) const {
    Index3 first, end, at;
    for (int axis = 0; axis < 3; ++axis) {
      first[axis] = std::max<std::int64_t>(0, std::llround(place[axis] - kReach));
      end[axis] = std::min<std::int64_t>(grid_.size[axis], std::llround(place[axis] + kReach) + 1);
    }
    for (at[2] = first[2]; at[2] < end[2]; ++at[2]) {
      for (at[1] = first[1]; at[1] < end[1]; ++at[1]) {
        for (at[0] = first[0]; at[0] < end[0]; ++at[0]) {
          take((at[2] * grid_.size[1] + at[1]) * grid_.size[0] + at[0],
               static_cast<float>(bump_at((to_vector(at) - place).squaredNorm())));
        }
      }
    }
  }

  std::vector<Vec3> residuals() const {
    std::vector<Vec3> left = wanted_;
    for (std::size_t i = 0; i < left.size(); ++i) {
      for (int axis = 0; axis < std::ssize(displacement_); ++axis)
        left[i][axis] -= read(*displacement_[axis], places_[i]);
    }
    return left;
  }

  /// Landmarks that lie close together share the work.
  void add(std::size_t landmark, const Vec3& shift) {
    while (std::ssize(displacement_) < grid_.dimension) displacement_.push_back(filled(grid_, 0));
    const Eigen::Vector3f own = (shift / densities_[landmark]).cast<float>();
    spread(places_[landmark], [&](std::int64_t at, float bump) {
      for (int axis = 0; axis < grid_.dimension; ++axis) displacement_[axis]->voxels[at] += bump * own[axis];
    });
  }

  const Grid& grid_;
  std::vector<std::shared_ptr<Image>> displacement_;  ///< For each axis.
  std::vector<Vec3> places_, wanted_;
  std::vector<double> densities_;
};

/// By least squares, with weights that add up to 1.
LandmarkFit weighted_fit(const Landmarks& landmarks, const Eigen::ArrayXd& weights, Freedom freedom,
                         int dimension, double extent, bool allow_mirror) {
  // Landmarks that are spread over less than this share of the extent say too little of a turn.
  constexpr double kLeastSpread = 0.03;
  const Vec3 from = centroid_of(landmarks.fixed, weights), onto = centroid_of(landmarks.moving, weights);
  Mat3 cross = Mat3::Zero(), theirs = Mat3::Zero();
  double our_square = 0;
  for (Eigen::Index i = 0; i < weights.size(); ++i) {
    const Vec3 f = landmarks.fixed[i].mm - from, m = landmarks.moving[i].mm - onto;
    cross += f * m.transpose() * weights[i];
    theirs += m * m.transpose() * weights[i];
    our_square += f.squaredNorm() * weights[i];
  }
  // Between them, these three give the spread along the widest axis, the next, and the narrowest.
  const double least = std::pow(kLeastSpread * extent, 2), line = theirs.trace(),
               plane = (line * line - theirs.squaredNorm()) / 2, space = determinant(theirs);
  const bool spans_line = line > least && our_square > 0, spans_plane = plane > least * line;
  if (freedom == Freedom::translation || !spans_line)
    return {{Mat3::Identity(), onto - from}, freedom == Freedom::translation};

  Mat3 matrix = best_rotation(cross, dimension);
  if (allow_mirror && spans_plane && (dimension == 2 || space > least * plane)) {
    const Mat3 flip = Vec3(-1, 1, 1).asDiagonal(), mirror = best_rotation(flip * cross, dimension) * flip;
    if ((mirror * cross).trace() > (matrix * cross).trace()) matrix = mirror;
  }
  if (freedom != Freedom::rigid) matrix.topLeftCorner(dimension, dimension) *= std::sqrt(line / our_square);
  return {{matrix, onto - matrix * from}, dimension == 2 || spans_plane};
}

}  // namespace

Eigen::ArrayXd distances_under(const Chain& chain, const Landmarks& landmarks) {
  const std::vector<Point> reached = map_points(chain, landmarks.fixed);
  return Eigen::ArrayXd::NullaryExpr(
      std::ssize(reached), [&](Eigen::Index i) { return (reached[i].mm - landmarks.moving[i].mm).norm(); });
}

LandmarkFit fit_landmarks(const Landmarks& landmarks, Freedom freedom, int dimension, double extent,
                          bool allow_mirror) {
  // Weiszfeld's reweighting minimises the sum of the distances, in which a wrong pair counts for little.
  // Within this share of the extent, all pairs count alike.
  constexpr double kNear = 0.02;
  constexpr int kStarts = 64, kRounds = 30;
  const auto count = static_cast<std::uint32_t>(landmarks.fixed.size());
  const auto fitted = [&](const Eigen::ArrayXd& weights) {
    return weighted_fit(landmarks, weights / weights.sum(), freedom, dimension, extent, allow_mirror);
  };
  const auto distances = [&](const LandmarkFit& fit) {
    return distances_under({{affine_link(fit.map, dimension)}}, landmarks);
  };
  LandmarkFit best = fitted(Eigen::ArrayXd::Ones(count));
  if (!best.is_determined) return best;
  double least = distances(best).sum();
  // Wrong pairs can turn that fit so far that reweighting would not bring it back. Some three of them are
  // right.
  for (int start = 0; start < kStarts; ++start) {
    const auto drawn = portable::random4(start, 0, 0, 0);
    Eigen::ArrayXd chosen = Eigen::ArrayXd::Zero(count);
    for (const std::uint32_t number : {drawn.x, drawn.y, drawn.z}) chosen[number % count] = 1;
    const LandmarkFit fit = fitted(chosen);
    if (!fit.is_determined) continue;
    if (const double sum = distances(fit).sum(); sum < least) {
      best = fit;
      least = sum;
    }
  }
  for (int round = 0; round < kRounds; ++round) {
    const LandmarkFit fit = fitted(distances(best).max(kNear * extent).inverse());
    if (fit.is_determined) best = fit;
  }
  return best;
}

double landmark_scatter(const Landmarks& landmarks, int dimension, double extent) {
  const Affine map = fit_landmarks(landmarks, Freedom::similarity, dimension, extent, true).map;
  // The fit has absorbed as many of the errors as it has parameters.
  const double numbers = static_cast<double>(landmarks.fixed.size()) * dimension,
               parameters = dimension == 2 ? 4 : 7;
  return distances_under({{affine_link(map, dimension)}}, landmarks).mean() *
         std::sqrt(numbers / std::max(numbers - parameters, 1.0));
}

FieldPtr field_through(const Landmarks& landmarks, const Grid& grid, double left_voxels, int free_axes) {
  LandmarkLevel level(landmarks, grid, free_axes);
  level.follow_neighbours();
  level.shorten_to(left_voxels);
  return level.field();
}

}  // namespace voxwarp::preset
