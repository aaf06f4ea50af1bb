#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "core/error.h"
#include "exchange/itk_transform.h"
#include "itk_judge.h"
#include "support/builders.h"
#include "support/temporary_folder.h"

namespace voxwarp::exchange {

using namespace voxwarp::testing;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;

using Numbers = std::vector<double>;

/// Rounding in double, and the growth of a B-spline's lattice on reading.
constexpr double kExactMm = 1e-8;
/// Rounding of a few millimetres to float.
constexpr double kFloatMm = 1e-5;

inline std::string record_text(const std::string& name, int dimension, const Numbers& parameters,
                               const Numbers& fixed) {
  return fmt::format("Transform: {0}Transform_double_{1}_{1}\nParameters: {2}\nFixedParameters: {3}\n", name,
                     dimension, fmt::join(parameters, " "), fmt::join(fixed, " "));
}

inline Numbers random_numbers(std::int64_t count, double reach, Random& random) {
  Numbers numbers(count);
  for (double& number : numbers) number = random.uniform(-reach, reach);
  return numbers;
}

inline Grid test_grid(int dimension, Random& random) {
  return oblique_grid(dimension, {17, 14, dimension == 3 ? 11 : 1}, random, {random.vector(dimension, 30)});
}

/// In the grid, in its outer half voxel, and beyond.
inline std::vector<Point> points_around(const Grid& grid, Random& random) {
  std::vector<Point> points(300);
  for (Point& point : points) {
    const Vec3 reach = to_vector(grid.size) / 2 + Vec3::Ones();
    point.mm = grid.centre().mm +
               grid.index_to_point().matrix * random.vector(grid.dimension, 1).cwiseProduct(reach);
  }
  return points;
}

inline std::vector<Point> voxels_of(const Grid& grid) {
  std::vector<Point> points;
  for (std::int64_t i = 0; i < grid.count(); ++i) {
    const std::int64_t row = i / grid.size[0];
    points.push_back(grid.to_point({to_vector({i % grid.size[0], row % grid.size[1], row / grid.size[1]})}));
  }
  return points;
}

inline double farthest_apart(const std::vector<Point>& a, const std::vector<Point>& b) {
  double farthest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const double distance = (a[i].mm - b.at(i).mm).norm();
    farthest = std::isnan(distance) ? INFINITY : std::max(farthest, distance);
  }
  return farthest;
}

/// How far apart ITK, from the file, and the chain put the points.
inline double distance_from_itk(const std::filesystem::path& file, const Chain& chain,
                                std::vector<Point> points) {
  const std::vector<Point> ours = map_points(chain, points);
  std::vector<std::array<double, 3>> plain;
  for (const Point& point : points) plain.push_back({point.mm[0], point.mm[1], point.mm[2]});
  plain = map_with_itk(file, plain);
  for (std::size_t i = 0; i < points.size(); ++i) points[i].mm = Vec3(plain[i].data());
  return farthest_apart(ours, points);
}

/// The message of the Error that `action` throws, which must be one line.
template <class Action>
std::string error_of(Action&& action) {
  try {
    action();
  } catch (const Error& error) {
    std::string message = error.what();
    EXPECT_EQ(message.find_first_of("\r\n"), std::string::npos) << message;
    return message;
  }
  return "no error";
}

}  // namespace voxwarp::exchange
