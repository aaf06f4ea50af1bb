// Registers two images that lie in plain arrays, then maps a point and warps an image.
#include <voxwarp/voxwarp.h>

#include <cmath>
#include <cstdio>
#include <vector>

namespace {

/// Two blobs of different size, moved by (dx, dy) millimetres.
std::vector<float> draw(const voxwarp::Geometry& geometry, double dx, double dy) {
  std::vector<float> pixels;
  for (int row = 0; row < geometry.size[1]; ++row) {
    for (int column = 0; column < geometry.size[0]; ++column) {
      const double x = column * geometry.spacing[0] - dx, y = row * geometry.spacing[1] - dy;
      const auto blob = [&](double cx, double cy, double radius) {
        return std::exp(-std::pow(std::hypot(x - cx, y - cy) / radius, 2));
      };
      pixels.push_back(static_cast<float>(100 * blob(24, 28, 10) + 60 * blob(42, 36, 6)));
    }
  }
  return pixels;
}

}  // namespace

int main() try {
  voxwarp::Geometry geometry;
  geometry.dimension = 2;
  geometry.size = {128, 128, 1};
  geometry.spacing = {0.5, 0.5, 1};
  const std::vector<float> fixed_pixels = draw(geometry, 0, 0), moving_pixels = draw(geometry, 3, -2);

  // A view does not copy its pixels.
  const voxwarp::ImageView fixed(fixed_pixels.data(), geometry), moving(moving_pixels.data(), geometry);

  voxwarp::StageSettings rigid;
  rigid.model = voxwarp::Model::rigid;
  rigid.measure = voxwarp::Measure::mean_squares;
  voxwarp::Context context;
  const auto [transform, summary] = context.align({fixed, moving}, {voxwarp::Stage(rigid)});
  std::printf("Registered on %s in %.2f s\n", summary.device.c_str(), summary.seconds);

  // The transform takes points of the fixed image to the moving image...
  const voxwarp::Coordinates point = transform.map({24, 28, 0});
  std::printf("(24, 28) maps to (%.2f, %.2f); the truth is (27, 26)\n", point[0], point[1]);

  // ...which is what brings the moving image onto the fixed one.
  std::vector<float> warped(geometry.voxel_count());
  context.warp(transform, moving, {warped.data(), geometry});
  float difference = 0;
  for (std::size_t i = 0; i < warped.size(); ++i)
    difference = std::fmax(difference, std::abs(warped[i] - fixed_pixels[i]));
  std::printf("The warped image is within %.2f of the fixed one, whose peak is 100\n", difference);

  return std::hypot(point[0] - 27, point[1] - 26) < 0.1 && difference < 1 ? 0 : 1;
} catch (const voxwarp::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
