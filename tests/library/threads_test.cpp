// The `threads` preset runs these under ThreadSanitizer.
#include <future>

#include "library/scene.h"
#include "support/temporary_folder.h"

namespace voxwarp::testing {
namespace {

TEST_F(Library, ThreadsShareViewsTransformsAndAContextOrHaveTheirOwn) {
  const TemporaryFolder folder;
  const std::vector<std::int16_t> shorts = painted<std::int16_t>();
  const Pair unconverted{{shorts.data(), plane()}, pair_.moving};
  const Transform shared = bent().inverse();
  const auto work = [&](int number) {
    Context own({.device = Device::cpu, .threads = number % 3});
    Context& context = number % 2 == 0 ? context_ : own;
    const std::filesystem::path file = folder / (std::to_string(number) + ".txt");
    context.align(unconverted, {quick(Model::affine), quick(Model::bspline)}).transform.save(file);
    std::vector<float> result(fixed_.size());
    context.warp(Transform::load(file), unconverted.moving, {result.data(), plane()});
    result.push_back(static_cast<float>(shared.map(kTarget)[0]));
    return result;
  };
  std::vector<std::future<std::vector<float>>> running(6);
  for (int number = 0; number < 6; ++number) running[number] = std::async(std::launch::async, work, number);
  for (auto& each : running) each.wait();
  const std::vector<float> expected = work(6);
  EXPECT_NEAR(expected.back(), kMiddle[0], 0.2);
  for (auto& each : running) EXPECT_EQ(each.get(), expected);
}

}  // namespace
}  // namespace voxwarp::testing
