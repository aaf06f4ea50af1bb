#include <Eigen/Geometry>
#include <complex>
#include <numbers>

#include "edges/linear_fit.h"
#include "edges/shift_search.h"
#include "scenes.h"

namespace voxwarp::testing {
namespace {

TEST(FourierTransforms, MatchTheirDefinitionAndUndoThemselves) {
  Random random(1);
  for (const Index3& least : {Index3{19, 11, 1}, Index3{7, 3, 14}}) {
    Fourier fourier(least);
    const Index3 size = fourier.size();
    ComplexImage image(fourier.count());
    for (auto* part : {&image.real, &image.imaginary})
      std::ranges::generate(*part, [&] { return static_cast<float>(random.uniform(-1, 1)); });
    ComplexImage spectrum = image;
    fourier.forward(spectrum);
    for (int trial = 0; trial < 20; ++trial) {
      const Index3 k{random.integer(0, size[0] - 1), random.integer(0, size[1] - 1),
                     random.integer(0, size[2] - 1)};
      std::complex<double> sum;
      for (std::int64_t at = 0; at < fourier.count(); ++at) {
        const Vec3 x = to_vector({at % size[0], at / size[0] % size[1], at / size[0] / size[1]});
        sum += std::complex<double>(image.real[at], image.imaginary[at]) *
               std::polar(1.0, -2 * std::numbers::pi * x.dot(to_vector(k).cwiseQuotient(to_vector(size))));
      }
      const std::int64_t at = (k[0] * size[2] + k[2]) * size[1] + k[1];
      EXPECT_LT(std::abs(sum - std::complex<double>(spectrum.real[at], spectrum.imaginary[at])), 1e-4);
    }
    fourier.backward(spectrum);
    for (std::int64_t at = 0; at < fourier.count(); ++at)
      ASSERT_NEAR(spectrum.real[at] / static_cast<float>(fourier.count()), image.real[at], 1e-5);
  }
}

EdgePyramid edge_pyramid(const std::shared_ptr<const Image>& image) {
  return {{image, nullptr, ImageStatistics(*image, nullptr)}, 64};
}

TEST(EdgeMaps, FindATurnedNegativeByShiftsAndAFit) {
  Random random(2);
  for (const Grid& grid : {Grid{2, {90, 80, 1}}, Grid{3, {36, 32, 30}}}) {
    const Mat3 turn = any_turn(grid.dimension, random);
    const Vec3 centre = grid.centre().mm;
    const Affine truth{turn, centre - turn * centre + random.vector(grid.dimension, 6)};
    const Scene waves = wave_scene(grid.dimension, 0.45, 1);
    const testdata::Phantom pair = pair_from(
        grid, waves, [&](const Vec3& x) { return -std::exp(waves(x) / 2); }, truth);
    EdgePyramid fixed = edge_pyramid(pair.fixed), moving = edge_pyramid(pair.moving);
    const EdgePair maps(fixed, moving, turn, 32);
    const Mat3 roughly = maps.oriented({turn * Eigen::AngleAxisd(0.06, Vec3::UnitZ())}).matrix;
    const Affine found =
        maps.oriented(best_shifts(*maps.probe, *maps.target, {&roughly, 1}, 1).front().probe_to_target);
    const Affine fitted = fit_edges(maps, found, Freedom::rigid, true, 10);
    EXPECT_LT(error_mm(pair, {{affine_link(fitted, grid.dimension)}}), 0.2);
    EXPECT_GT(maps.match(fitted).correlation, 0.8);
  }
}

TEST(EdgeMaps, GiveUnrelatedImagesLittleSignificanceHoweverSmoothTheyAre) {
  const Grid grid{2, {64, 64, 1}};
  for (const double highest : {0.2, 0.8}) {
    double square_sum = 0;
    for (std::uint32_t seed = 0; seed < 40; seed += 2) {
      EdgePyramid a = edge_pyramid(painted(grid, wave_scene(2, highest, seed))),
                  b = edge_pyramid(painted(grid, wave_scene(2, highest, seed + 1)));
      square_sum += std::pow(EdgePair(a, b, Mat3::Identity(), 32).match({}).significance, 2);
    }
    // Ideally 1.5: one normal variable for contrast, and the positive half of one for the tensors.
    EXPECT_GT(square_sum / 20, 0.5) << highest;
    EXPECT_LT(square_sum / 20, 3.5) << highest;
  }
}

}  // namespace
}  // namespace voxwarp::testing
