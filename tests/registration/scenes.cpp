#include "scenes.h"

#include <Eigen/Geometry>

#include "reference/raster.h"

namespace voxwarp::testing {

testdata::Phantom moved_by(testdata::Phantom phantom, const Affine& motion) {
  Grid& grid = phantom.moving->grid;
  const double scale = motion.matrix.col(0).norm();
  grid.direction = motion.matrix * grid.direction;
  for (int axis = 0; axis < grid.dimension; ++axis) {
    grid.direction.col(axis) /= scale;
    grid.spacing[axis] *= scale;
  }
  grid.origin.mm = motion(grid.origin.mm);
  for (Point& point : phantom.moving_points) point.mm = motion(point.mm);
  return phantom;
}

Mat3 any_turn(int dimension, Random& random) {
  const Vec3 axis = dimension == 2 ? Vec3::UnitZ() : random.vector(3, 1).normalized();
  return Eigen::AngleAxisd(random.uniform(1, 5), axis).matrix();
}

std::shared_ptr<Image> part_of(const Image& image, const Box& box) {
  Grid grid = image.grid;
  grid.size = box.size;
  grid.origin = image.grid.to_point({to_vector(box.start)});
  auto part = std::make_shared<Image>(grid);
  for (std::int64_t z = 0; z < box.size[2]; ++z) {
    for (std::int64_t y = 0; y < box.size[1]; ++y) {
      for (std::int64_t x = 0; x < box.size[0]; ++x)
        part->at(x, y, z) = image.at(box.start[0] + x, box.start[1] + y, box.start[2] + z);
    }
  }
  return part;
}

double least_jacobian(const Chain& chain, const Grid& grid) {
  const std::vector<float> values = warp({"jacobian", grid, chain, ResampleOutput::determinant}).as<float>();
  return *std::min_element(values.begin(), values.end());
}

Scene wave_scene(int dimension, double highest, std::uint32_t seed) {
  Random random(seed);
  std::vector<std::pair<Vec3, double>> waves(30);
  for (auto& wave : waves) wave = {random.vector(dimension, highest), random.uniform(0, 6)};
  return [waves](const Vec3& x) {
    double sum = 0;
    for (const auto& [frequency, phase] : waves) sum += std::sin(frequency.dot(x) + phase);
    return sum / 4;
  };
}

std::shared_ptr<Image> painted(const Grid& grid, const Scene& scene) {
  auto image = std::make_shared<Image>(grid);
  const Affine to_point = grid.index_to_point();
  reference::for_each_voxel(grid.box(), [&](const Index3& at) {
    image->at(at[0], at[1], at[2]) = static_cast<float>(scene(to_point(to_vector(at))));
  });
  return image;
}

testdata::Phantom pair_from(const Grid& grid, const Scene& fixed, const Scene& moving,
                            const std::function<Vec3(const Vec3&)>& truth) {
  Random random(3);
  testdata::Phantom pair{painted(grid, [&](const Vec3& x) { return fixed(truth(x)); }),
                         painted(grid, moving)};
  const Vec3 sides = to_vector(grid.size).cwiseProduct(grid.spacing);
  for (int i = 0; i < 100; ++i) {
    const Vec3 x = grid.centre().mm + random.vector(grid.dimension, 1).cwiseProduct(sides) / 3;
    pair.fixed_points.push_back({x});
    pair.moving_points.push_back({truth(x)});
  }
  return pair;
}

testdata::Phantom rippled(const Index3& size, double height, double length) {
  const Grid grid{size[2] > 1 ? 3 : 2, size};
  const Scene scene = wave_scene(grid.dimension, 0.6, 3);
  return pair_from(grid, scene, scene, [&](const Vec3& x) -> Vec3 {
    return x + height * Vec3(std::sin(x[1] / length), std::cos(x[0] / length), 0);
  });
}

}  // namespace voxwarp::testing
