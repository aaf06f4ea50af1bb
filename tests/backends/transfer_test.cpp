// What crosses the bus of a device that has its own memory, and what that memory keeps.
#include "backends/fixture.h"
#include "core/algebra.h"

namespace voxwarp::testing {
namespace {

class Transfers : public ::testing::Test {
 protected:
  void SetUp() override {
    const opencl::DeviceList list = opencl::list_devices();
    if (list.devices.empty()) GTEST_SKIP() << "no OpenCL device: " << list.why_empty;
    info_ = list.devices.front();
    device_ = opencl::make_backend(info_, as_discrete_gpu(info_));
  }

  std::shared_ptr<Image> whole_numbers(std::int64_t least, std::int64_t most) {
    auto image = std::make_shared<Image>(grid_);
    for (float& voxel : image->voxels.span()) voxel = static_cast<float>(random_.integer(least, most));
    return image;
  }

  /// The voxels as the device has them.
  std::vector<float> seen_by_device(const ImagePtr& image) {
    const std::unique_ptr<Algebra> algebra = device_->algebra(3, grid_.size);
    std::vector<float> voxels(grid_.count());
    algebra->read(*algebra->hold(image), 0, voxels.data());
    return voxels;
  }

  /// Bytes for each voxel.
  template <class Work>
  double traffic(std::int64_t opencl::DeviceCounts::*direction, Work work) {
    const std::int64_t before = device_->counts().*direction;
    work();
    return static_cast<double>(device_->counts().*direction - before) / static_cast<double>(grid_.count());
  }

  double sent_for(const ImagePtr& image) {
    return traffic(&opencl::DeviceCounts::bytes_up,
                   [&] { EXPECT_TRUE(std::ranges::equal(seen_by_device(image), image->voxels.span())); });
  }

  Random random_{3};
  Grid grid_{3, {104, 101, 99}};
  opencl::DeviceInfo info_;
  std::unique_ptr<opencl::DeviceBackend> device_;
};

TEST_F(Transfers, WholeNumbersGoInTheFewestBytesThatHoldThem) {
  EXPECT_NEAR(sent_for(whole_numbers(-1000, -745)), 1.1, 0.1);
  EXPECT_NEAR(sent_for(whole_numbers(-32768, 32767)), 2.1, 0.1);
  EXPECT_EQ(sent_for(whole_numbers(0, 70000)), 4);
  const std::shared_ptr<Image> mostly = whole_numbers(0, 9);
  mostly->voxels[grid_.count() * 3 / 4] = 0.5F;
  EXPECT_NEAR(sent_for(mostly), 2, 0.1);
}

TEST_F(Transfers, AnImageIsSentOnceUnlessItsMirrorHasToMakeRoom) {
  const ImagePtr image = noise_image(grid_, random_), other = noise_image(grid_, random_);
  EXPECT_EQ(sent_for(image), 4);
  EXPECT_EQ(sent_for(other), 4);
  EXPECT_EQ(sent_for(image), 0);
  const std::int64_t bytes = grid_.count() * kFloatBytes;
  device_->allow(bytes, bytes * 3 / 2);
  EXPECT_EQ(sent_for(other), 4);
  EXPECT_EQ(sent_for(image), 4);
  device_->trim_spares(0);
  EXPECT_EQ(sent_for(image), 4);
  EXPECT_EQ(device_->counts().live_bytes, 0);
}

TEST_F(Transfers, BuffersAreUsedAgain) {
  const auto allocations = [&] {
    seen_by_device(noise_image(grid_, random_));
    return device_->counts().commands.at(opencl::Command::allocate);
  };
  const std::int64_t first = allocations();
  EXPECT_EQ(allocations(), first);
}

TEST_F(Transfers, ResultsComeRoundedInTwoBytesUnlessOneDoesNotFit) {
  for (const double most : {30000.0, 50000.0}) {
    const std::shared_ptr<Image> image = whole_numbers(-200, static_cast<std::int64_t>(most));
    ResampleSpec spec{grid_,
                      {random_linear(LinearKind::euler, grid_, random_)},
                      ResampleOutput::image,
                      device_->hold(image),
                      {InterpolatorKind::linear},
                      -7};
    const auto pixels = [&] {
      std::vector<std::int16_t> stored(grid_.count());
      const std::size_t clipped = from_float(read_region(*device_->resampler(spec, {}), spec, grid_.box()),
                                             PixelType::int16, reinterpret_cast<std::byte*>(stored.data()));
      return std::pair(clipped, stored);
    };
    const auto expected = pixels();
    spec.stored_as = PixelType::int16;
    EXPECT_EQ(traffic(&opencl::DeviceCounts::bytes_down, [&] { EXPECT_TRUE(pixels() == expected); }),
              expected.first == 0 ? 2 : 6);
  }
}

TEST_F(Transfers, AFieldThatTheDeviceMadeStaysThereAndFollowsItsChanges) {
  const auto displacements = [&](const Chain& chain, const std::shared_ptr<Field>& keeper) {
    const ResampleSpec spec{grid_, chain, ResampleOutput::displacement};
    const std::unique_ptr<Resampler> resampler = device_->resampler(spec, {});
    if (keeper) resampler->mirror(keeper);
    return read_region(*resampler, spec, grid_.box());
  };
  const auto field = std::make_shared<Field>(grid_);
  std::vector<float> expected = displacements({random_linear(LinearKind::euler, grid_, random_)}, field);
  const std::vector<std::int64_t> changed{0, 777, grid_.count() - 1};
  for (const std::int64_t at : changed) expected[3 * at + 1] = 9;
  for (std::int64_t at = 0; at < grid_.count(); ++at)
    field->vectors[at] = {expected[3 * at], expected[3 * at + 1], expected[3 * at + 2], 0};
  const auto read_back = [&] { EXPECT_TRUE(displacements({{FieldLink{field, 0}}}, nullptr) == expected); };
  device_->field_changed(field, changed);
  EXPECT_LT(traffic(&opencl::DeviceCounts::bytes_up, read_back), 0.01);
  device_->field_changed(field, std::nullopt);
  EXPECT_NEAR(traffic(&opencl::DeviceCounts::bytes_up, read_back), 16, 0.01);
}

TEST_F(Transfers, AWindowComesInTwoBytesWithItsOutsideExact) {
  ResampleSpec spec{grid_,
                    {random_linear(LinearKind::euler, grid_, random_)},
                    ResampleOutput::image,
                    device_->hold(noise_image(grid_, random_)),
                    {InterpolatorKind::linear},
                    -1000};
  const std::vector<float> plain = read_region(*device_->resampler(spec, {}), spec, grid_.box());
  spec.window = {50, 0.01F, 1.5F};
  for (const float outside : {0.1F, 0.25F}) {
    spec.default_value = outside;
    std::vector<float> seen;
    EXPECT_EQ(traffic(&opencl::DeviceCounts::bytes_down,
                      [&] { seen = read_region(*device_->resampler(spec, {}), spec, grid_.box()); }),
              2);
    for (std::size_t i = 0; i < plain.size(); ++i) {
      ASSERT_EQ(seen[i] == outside, plain[i] == -1000);
      ASSERT_NEAR(seen[i], plain[i] == -1000 ? outside : (plain[i] - 50) * 0.01F, 1e-4);
    }
  }
}

TEST_F(Transfers, ALevelsFieldComesInSixBytesUnlessItReachesTooFar) {
  const std::unique_ptr<Algebra> algebra = device_->algebra(3, grid_.size);
  const LayersPtr layers = algebra->make(3);
  std::vector<float> shifts(grid_.count());
  for (const double reach : {30.0, 40.0}) {
    for (float& shift : shifts) shift = static_cast<float>(random_.uniform(-reach, reach));
    algebra->write(*layers, 1, shifts.data());
    FieldPtr field;
    EXPECT_EQ(
        traffic(&opencl::DeviceCounts::bytes_down, [&] { field = algebra->read_field(*layers, grid_); }),
        reach < 32 ? 6 : 18);
    for (std::size_t i = 0; i < shifts.size(); ++i)
      ASSERT_NEAR(field->vectors[i][1], shifts[i], reach < 32 ? 5e-4 : 0);
  }
}

TEST_F(Transfers, GradientsAreTheSameWithoutWideAtomics) {
  reference::MetricProblem problem = metric_problem(3, {21, 19, 17}, random_);
  problem.spec.active = random_spline(3, problem.fixed->grid, random_);
  const auto gradient = [&](Backend& backend) {
    return widened(evaluate(backend, spec_on(backend, problem), start_of(problem.spec.active)).gradient);
  };
  info_.wide_atomics = false;
  EXPECT_LT(
      relative_error(gradient(*opencl::make_backend(info_, as_discrete_gpu(info_))), gradient(*device_)),
      1e-6);
}

}  // namespace
}  // namespace voxwarp::testing
