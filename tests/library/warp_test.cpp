#include <sys/mman.h>
#include <unistd.h>

#include "library/scene.h"

namespace voxwarp::testing {
namespace {

const Transform& shift() {
  static const Transform kTransform = Transform::affine(2, kIdentity, kShift);
  return kTransform;
}

TEST_F(Library, WarpsTheMovingImageOntoTheFixedOne) {
  std::vector<float> floats(fixed_.size());
  std::vector<std::int8_t> bytes(fixed_.size());
  shift().warp(pair_.moving, {floats.data(), plane()});
  EXPECT_THAT(floats, Pointwise(::testing::FloatNear(0.1F), fixed_));
  shift().warp(pair_.moving, {bytes.data(), plane()}, {Interpolator::linear, -9});
  EXPECT_THAT(*std::max_element(bytes.begin(), bytes.end()), 127);
  EXPECT_EQ(bytes.front(), -9);
  EXPECT_EQ(moving_, painted(kShift)) << "the caller's pixels must stay as they are";
  EXPECT_THROW(shift().warp(pair_.moving, {moving_.data(), plane()}), InputError);
}

TEST_F(Library, RegionsAndStreamsGiveTheVoxelsOfTheWhole) {
  const Transform transform = bent();
  std::vector<float> whole(fixed_.size());
  context_.warp(transform, pair_.moving, {whole.data(), plane()});
  std::vector<float> streamed;
  ImageTarget target(
      [&](const void* rows, std::size_t bytes) {
        streamed.insert(streamed.end(), static_cast<const float*>(rows),
                        static_cast<const float*>(rows) + bytes / sizeof(float));
      },
      PixelType::float32, plane());
  target.region = {{7, 20, 0}, {50, 2, 1}};
  context_.warp(transform, pair_.moving, target);
  ASSERT_EQ(streamed.size(), 100U);
  for (int i = 0; i < 100; ++i) EXPECT_EQ(streamed[i], whole[(20 + i / 50) * 83 + 7 + i % 50]);
  target.region->size[0] = 77;
  EXPECT_THROW(context_.warp(transform, pair_.moving, target), InputError);
}

TEST_F(Library, NearestKeepsWideLabelsAndChannelsStayApart) {
  const Geometry row{.dimension = 2, .size = {3, 1, 1}};
  const Transform next = Transform::affine(2, kIdentity, {1, 0, 0});
  const std::array<std::uint32_t, 3> labels{1, 4000000001, 16777217};
  std::array<std::uint32_t, 3> moved{};
  next.warp({labels.data(), row}, {moved.data(), row}, {Interpolator::nearest});
  EXPECT_THAT(moved, ElementsAre(4000000001, 16777217, 0));
  const std::array<std::uint8_t, 6> pairs{1, 2, 3, 4, 5, 6};
  std::array<std::int16_t, 6> wider{};
  next.warp({pairs.data(), row, 2}, {wider.data(), row});
  EXPECT_THAT(wider, ElementsAre(3, 4, 5, 6, 0, 0));
}

TEST_F(Library, SamplesJacobiansAndReportsAnInversesResidual) {
  const Transform stretch = Transform::affine(2, {{{2, 1, 0}, {0, 3, 0}, {}}}, {});
  const Geometry one{.dimension = 2};
  std::array<float, 4> values{};
  context_.sample(stretch, Quantity::jacobian, {values.data(), one});
  EXPECT_THAT(values, ElementsAre(2, 1, 0, 3));
  context_.sample(stretch, Quantity::determinant, {values.data(), one});
  EXPECT_EQ(values[0], 6);
  const Geometry inner{.dimension = 2, .size = {20, 20, 1}, .origin = {-20, 60, 0}};
  std::vector<float> back(inner.voxel_count());
  EXPECT_LT(context_.warp(bent().inverse(), pair_.fixed, {back.data(), inner}).inverse_residual.value(),
            1e-3);
  EXPECT_THAT(back, Pointwise(::testing::FloatNear(3), painted(kShift, inner)));
}

TEST_F(Library, ReadsNothingPastTheCallersPixels) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  auto* memory = static_cast<char*>(
      mmap(nullptr, 17 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_EQ(mprotect(memory + 16 * page, page, PROT_NONE), 0);
  for (const std::int64_t width : {1, 7, 8, 9, 83}) {
    const Geometry grid{.dimension = 2, .size = {width, 61, 1}, .origin = {-14, 40, 0}};
    const std::vector<float> pixels = painted({}, grid);
    float* last = reinterpret_cast<float*>(memory + 16 * page) - pixels.size();
    std::copy(pixels.begin(), pixels.end(), last);
    const ImageView view(last, grid);
    for (const std::string kind : {"Smoothing", "Recursive", "Shrinking"}) {
      const Stage stage = quick(Model::translation)
                              .with("MaximumNumberOfIterations", {"2"})
                              .with("MaximumStepLength", {"0.01"})
                              .with("FixedImagePyramid", {"Fixed" + kind + "ImagePyramid"})
                              .with("MovingImagePyramid", {"Moving" + kind + "ImagePyramid"});
      EXPECT_THAT(context_.align({view, view, view, view}, {stage}).transform.map(kMiddle),
                  is_near(kMiddle, 0.1));
    }
    for (const Interpolator how : {Interpolator::nearest, Interpolator::linear, Interpolator::cubic}) {
      std::vector<float> same(pixels.size());
      context_.warp(Transform::affine(2, kIdentity, {}), view, {same.data(), grid}, {how});
      EXPECT_THAT(same, Pointwise(::testing::FloatNear(1e-3F), pixels));
    }
  }
  munmap(memory, 17 * page);
}

}  // namespace
}  // namespace voxwarp::testing
