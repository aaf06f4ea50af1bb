#include <numeric>

#include "library/scene.h"

namespace voxwarp::testing {
namespace {

/// A block of 20 x 30 x 40 mm about the origin, seen along z.
class Projecting : public ::testing::Test {
 protected:
  static constexpr std::size_t kMiddlePixel = 7 * 21 + 10;

  Geometry block_{.size = {20, 15, 10}, .spacing = {1, 2, 4}, .origin = {-9.5, -14, -18}};
  std::vector<float> voxels_ = std::vector<float>(block_.voxel_count(), 0.5F);
  Camera camera_ = Camera::from_detector(
      {0, 0, -100}, {.size = {21, 15, 1}, .spacing = {4, 4, 1}, .origin = {-40, -28, 100}});
  std::vector<float> image_ = std::vector<float>(21 * 15);
  ContextSettings cpu_{.device = Device::cpu};
};

TEST_F(Projecting, GivesLengthsTimesAttenuations) {
  Projector integrals({voxels_.data(), block_}, camera_, {}, cpu_);
  integrals.forward(kIdentityPose, image_.data());
  EXPECT_FLOAT_EQ(image_[kMiddlePixel], 20);
  EXPECT_NEAR(image_[kMiddlePixel + 2], 20 * std::hypot(1, 8 / 200.0), 1e-4);
  EXPECT_EQ(image_[0], 0);
  const std::vector<std::int16_t> water(voxels_.size(), 0);
  Projector shares({voxels_.data(), block_}, camera_, {Signal::transmission, -1000, 2e-5}, cpu_);
  shares.set_volume({water.data(), block_});
  shares.forward({{{0, 0, 1, 0}, {0, 1, 0, 0}, {-1, 0, 0, 0}}}, image_.data());
  EXPECT_NEAR(image_[kMiddlePixel], std::exp(-0.4), 1e-6);
  shares.forward(kIdentityPose, image_.data());
  EXPECT_EQ(image_[0], 1);
  EXPECT_EQ(shares.summary().device, "cpu");
}

TEST_F(Projecting, GivesGradientsByThePoseAndTheVoxels) {
  for (std::size_t i = 0; i < voxels_.size(); ++i)
    voxels_[i] = static_cast<float>(i % 20);  // 1 more for each mm of x.
  Projector projector({voxels_.data(), block_}, camera_, {}, cpu_);
  image_[kMiddlePixel] = 1;
  std::vector<float> by_voxel(voxels_.size());
  const Matrix3x4 by_pose = projector.backward(kIdentityPose, image_.data(), by_voxel.data());
  EXPECT_THAT(by_pose[0], Pointwise(DoubleNear(1e-3), {0, 0, 0, 40}));
  EXPECT_NEAR(std::accumulate(by_voxel.begin(), by_voxel.end(), 0.0), 40, 1e-4);
  EXPECT_EQ(projector.backward(kIdentityPose, image_.data()), by_pose);
}

TEST_F(Projecting, TakesAMatrixOfEitherSign) {
  for (const double w : {3.0, -0.5}) {
    const Camera camera = Camera::from_matrix(
        {{{50 * w, 0, 10 * w, 1000 * w}, {0, 50 * w, 7 * w, 700 * w}, {0, 0, w, 100 * w}}}, 21, 15,
        {3, 4, 100});
    for (const auto part : {&Camera::source, &Camera::first_pixel, &Camera::x_step, &Camera::y_step})
      EXPECT_THAT(camera.*part, Pointwise(DoubleNear(1e-9), camera_.*part));
  }
}

TEST_F(Projecting, RefusesWhatItCannotCastAndStaysUsable) {
  const ImageView volume(voxels_.data(), block_);
  Projector projector(volume, camera_, {}, cpu_);
  const auto refused = [](const char* text) { return ThrowsMessage<InputError>(HasSubstr(text)); };
  const auto from = [&](const Matrix3x4& pose) {
    return [&, pose] { projector.forward(pose, image_.data()); };
  };
  EXPECT_THAT(from({{{1, 0, 0, 90}, {0, 1, 0, 0}, {0, 0, 1, 0}}}), refused("misses the volume"));
  EXPECT_THAT(from({{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 130}}}),
              refused("misses the volume"));  // It is behind.
  EXPECT_THAT(from({}), refused("not invertible"));
  EXPECT_THAT(from({{{1, 0, 0, NAN}, {0, 1, 0, 0}, {0, 0, 1, 0}}}), refused("not finite"));
  EXPECT_THAT([&] { projector.set_volume({voxels_.data(), {.size = {15, 20, 10}}}); }, refused("geometry"));
  EXPECT_THAT([&] { Projector(volume, {}); }, refused("pixels"));
  EXPECT_THAT([&] { Projector(volume, camera_, {.scale = 0}); }, refused("scale"));
  EXPECT_THAT([&] { Projector({voxels_.data(), {2, {20, 15, 1}}}, camera_); }, refused("2D"));
  EXPECT_THAT(
      [&] {
        Camera::from_matrix({{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 0, 1}}}, 4, 4, {});
      },
      refused("no source"));
  from(kIdentityPose)();
  EXPECT_FLOAT_EQ(image_[kMiddlePixel], 20);
}

}  // namespace
}  // namespace voxwarp::testing
