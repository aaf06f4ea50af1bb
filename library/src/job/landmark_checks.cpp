#include "job/landmark_checks.h"

#include <fmt/core.h>

#include "core/sampler.h"

namespace voxwarp::library {
namespace {

constexpr const char* kRasAdvice = R"(if they are RAS, put the line "# RAS" above them)";

std::vector<Point> as_ras(std::vector<Point> points) {
  for (Point& point : points) point.mm.head(2) *= -1;
  return points;
}

bool is_within(const Grid& grid, const Vec3& index) {
  // Landmarks are often placed on an image's very edge, by hand.
  return (index.array() > -1.5).all() && (index.array() < to_vector(grid.size).array() + 0.5).all();
}

std::int64_t count_inside(const std::vector<Point>& points, const Grid& grid, const Affine& to_index) {
  return std::ranges::count_if(points,
                               [&](const Point& point) { return is_within(grid, to_index(point.mm)); });
}

/// By least squares. Along a direction in which the landmarks hardly spread, it only shifts.
Affine affine_through(const Landmarks& landmarks) {
  const std::size_t count = landmarks.fixed.size();
  Vec3 from = Vec3::Zero(), to = Vec3::Zero();
  for (std::size_t i = 0; i < count; ++i) {
    from += landmarks.fixed[i].mm / static_cast<double>(count);
    to += landmarks.moving[i].mm / static_cast<double>(count);
  }
  Mat3 spread = Mat3::Zero(), joint = Mat3::Zero();
  for (std::size_t i = 0; i < count; ++i) {
    const Vec3 own = landmarks.fixed[i].mm - from;
    spread += own * own.transpose();
    joint += (landmarks.moving[i].mm - to) * own.transpose();
  }
  const Mat3 damping = (spread.trace() > 0 ? 1e-3 * spread.trace() : 1) * Mat3::Identity();
  const Mat3 matrix = (joint + damping) * inverse(spread + damping);
  return {matrix, to - matrix * from};
}

/// The bin of each value, by its rank.
std::vector<int> bins_of(const std::vector<float>& values, int bins) {
  std::vector<float> sorted = values;
  std::ranges::sort(sorted);
  std::vector<int> found;
  found.reserve(values.size());
  for (const float value : values)
    found.push_back(static_cast<int>((std::ranges::lower_bound(sorted, value) - sorted.begin()) * bins /
                                     std::ssize(sorted)));
  return found;
}

/// The mutual information of the images under `map`, in bits, at a few thousand voxels.
double shared_bits(const ImagePair& images, const Affine& map) {
  constexpr int kBins = 16;
  constexpr std::int64_t kSamples = 20000;
  constexpr std::size_t kFewest = 2000;  // Fewer would fill the bins by chance.
  const Grid& fixed = images.fixed->grid;
  const Grid& moving = images.moving->grid;
  const Affine across = moving.point_to_index() * map * fixed.index_to_point();
  std::vector<float> ours, theirs;
  for_each_grid_point(grid_of_about(kSamples, fixed.box(), fixed.dimension), fixed, nullptr,
                      [&](const Index3& at) {
                        const Eigen::Array3d there = across(to_vector(at)).array().round();
                        if ((there >= 0).all() && (there < to_vector(moving.size).array()).all()) {
                          const Eigen::Array<std::int64_t, 3, 1> voxel = there.cast<std::int64_t>();
                          ours.push_back(images.fixed->at(at[0], at[1], at[2]));
                          theirs.push_back(images.moving->at(voxel[0], voxel[1], voxel[2]));
                        }
                        return true;
                      });
  if (ours.size() < kFewest) return 0;
  const std::vector<int> rows = bins_of(ours, kBins), columns = bins_of(theirs, kBins);
  Eigen::Array<double, kBins, kBins> shares = Eigen::Array<double, kBins, kBins>::Zero();
  for (std::size_t i = 0; i < rows.size(); ++i)
    shares(rows[i], columns[i]) += 1 / static_cast<double>(rows.size());
  const auto entropy = [](const auto& parts) {
    return -(parts * parts.max(1e-300).log()).sum() / std::log(2);
  };
  return entropy(shares.rowwise().sum().eval()) + entropy(shares.colwise().sum().eval()) - entropy(shares);
}

}  // namespace

Warnings check_inside(const std::string& name, const std::vector<Point>& points, const Grid& image) {
  const std::int64_t count = std::ssize(points);
  const std::int64_t outside = count - count_inside(points, image, image.point_to_index());
  if (outside == 0) return {};
  const std::int64_t outside_as_ras = count - count_inside(as_ras(points), image, image.point_to_index());
  const std::int64_t outside_as_indices = count - count_inside(points, image, {});
  std::string advice = "points are physical, in LPS";
  if (2 * std::min(outside_as_ras, outside_as_indices) < outside) {
    advice = outside_as_ras <= outside_as_indices ? kRasAdvice
                                                  : R"(if they count voxels, start their file with "index")";
  }
  return {fmt::format("{}: {} of {} landmarks lie outside their image; {}", name, outside, count, advice)};
}

Warnings check_against_images(const std::string& name, const Landmarks& landmarks, const ImagePair& images) {
  if (landmarks.fixed.empty() || landmarks.fixed.size() != landmarks.moving.size()) return {};
  const double given = shared_bits(images, affine_through(landmarks));
  const double turned =
      shared_bits(images, affine_through({as_ras(landmarks.fixed), as_ras(landmarks.moving)}));
  if (turned < 1.25 * given + 0.1) return {};
  return {fmt::format("{}: the landmarks would line the images up far better as RAS; {}", name, kRasAdvice)};
}

Warnings check_against_transform(const std::string& name, const Landmarks& landmarks, const Chain& chain) {
  const auto error = [&](const std::vector<Point>& fixed, const std::vector<Point>& moving) {
    const std::vector<Point> moved = map_points(chain, fixed);
    double sum = 0;
    for (std::size_t i = 0; i < std::min(moved.size(), moving.size()); ++i)
      sum += (moved[i].mm - moving[i].mm).norm();
    return sum;
  };
  const auto& [fixed, moving] = landmarks;
  const double turned = std::min(
      {error(as_ras(fixed), as_ras(moving)), error(as_ras(fixed), moving), error(fixed, as_ras(moving))});
  if (!(3 * turned < error(fixed, moving))) return {};
  return {fmt::format("{}: the landmarks would fit the result far better with one list or both as RAS; {}",
                      name, kRasAdvice)};
}

}  // namespace voxwarp::library
