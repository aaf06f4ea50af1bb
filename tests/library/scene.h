#pragma once

#include <gmock/gmock.h>

#include <cmath>

#include "voxwarp/voxwarp.h"

namespace voxwarp::testing {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Pointwise;
using ::testing::ThrowsMessage;

constexpr Matrix kIdentity{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
constexpr Coordinates kShift{3, -2, 0};
constexpr Coordinates kMiddle{-10, 70, 0};

/// Turned, and with voxels that are not square.
inline Geometry plane() {
  return {.dimension = 2,
          .size = {83, 61, 1},
          .spacing = {1, 1.5, 1},
          .origin = {-15, 10, 0},
          .direction = {{{0.8, -0.6, 0}, {0.6, 0.8, 0}, {0, 0, 1}}}};
}

inline Coordinates point_at(const Geometry& grid, std::int64_t voxel) {
  const std::int64_t row = voxel / grid.size[0];
  const double along = static_cast<double>(voxel % grid.size[0]) * grid.spacing[0];
  const double down = static_cast<double>(row) * grid.spacing[1];
  return {grid.origin[0] + grid.direction[0][0] * along + grid.direction[0][1] * down,
          grid.origin[1] + grid.direction[1][0] * along + grid.direction[1][1] * down, 0};
}

/// Three blobs, from 0 to about 200.
inline double scene_at(const Coordinates& point) {
  const auto blob = [&](double x, double y, double square) {
    return std::exp(-(std::pow(point[0] - kMiddle[0] - x, 2) + std::pow(point[1] - kMiddle[1] - y, 2)) /
                    square);
  };
  return 200 * blob(-12, -8, 120) + 150 * blob(14, -3, 60) + 100 * blob(0, 17, 90);
}

/// The scene, moved by `shift`.
template <class Pixel = float>
std::vector<Pixel> painted(const Coordinates& shift = {}, const Geometry& grid = plane()) {
  std::vector<Pixel> pixels(grid.voxel_count());
  for (std::int64_t i = 0; i < std::ssize(pixels); ++i) {
    const Coordinates point = point_at(grid, i);
    pixels[i] = static_cast<Pixel>(scene_at({point[0] - shift[0], point[1] - shift[1], 0}));
  }
  return pixels;
}

inline Stage quick(Model model) {
  return Stage(StageSettings{.model = model,
                             .measure = Measure::correlation,
                             .levels = 2,
                             .iterations = 100,
                             .samples = 1000,
                             .grid_spacing = 25});
}

inline auto is_near(const Coordinates& expected, double tolerance) {
  return Pointwise(DoubleNear(tolerance), expected);
}

class Library : public ::testing::Test {
 protected:
  static constexpr Coordinates kTarget{kMiddle[0] + kShift[0], kMiddle[1] + kShift[1], 0};

  Transform bent() { return context_.align(pair_, {quick(Model::rigid), quick(Model::bspline)}).transform; }

  std::vector<float> fixed_ = painted();
  std::vector<float> moving_ = painted(kShift);
  Pair pair_{{fixed_.data(), plane()}, {moving_.data(), plane()}};
  Context context_{{.device = Device::cpu}};
};

}  // namespace voxwarp::testing
