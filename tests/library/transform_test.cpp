#include <fstream>

#include "library/scene.h"
#include "support/temporary_folder.h"

namespace voxwarp::testing {
namespace {

TEST_F(Library, ATransformSurvivesEveryFormatAndItsMaps) {
  const TemporaryFolder folder;
  const Transform transform = bent();
  for (const char* name : {"t.txt", "t.toml", "t.tfm", "t.h5"}) {
    EXPECT_THAT(transform.save(folder / name), IsEmpty());
    EXPECT_THAT(Transform::load(folder / name).map(kMiddle), is_near(transform.map(kMiddle), 1e-9)) << name;
  }
  EXPECT_EQ(Transform::load(folder / "t.txt").geometry().value().direction, plane().direction);
  EXPECT_EQ(Transform::from_maps(transform.to_maps()).map(kMiddle), transform.map(kMiddle));
  EXPECT_THROW(transform.save(folder / "t.json"), OutputError);
  EXPECT_THROW(transform.save(folder / "absent/t.txt"), OutputError);
  EXPECT_THROW(Transform::from_maps({}), InputError);
}

TEST_F(Library, AFolderGivesItsLatestRunAndWarnsOfAnother) {
  const TemporaryFolder folder;
  const std::filesystem::path here = folder / "", summary = folder / "summary.json";
  const Transform shift = Transform::affine(2, kIdentity, {1, 0});
  shift.then(shift).save(here);
  const auto written = last_write_time(folder / "TransformParameters.1.txt");
  const auto expect = [&](const char* text, int seconds_later, double shifted, bool warns) {
    std::ofstream(summary) << text;
    last_write_time(summary, written + std::chrono::seconds(seconds_later));
    const Transform loaded = Transform::load(here);
    EXPECT_EQ(loaded.map(Coordinates{})[0], shifted) << text;
    std::vector<float> result(plane().voxel_count());
    const RunSummary said = context_.warp(loaded, pair_.moving, {result.data(), plane()});
    EXPECT_EQ(::testing::Value(said.warnings, ::testing::Contains(HasSubstr("two runs"))), warns) << text;
  };
  expect(R"({"transform": "TransformParameters.0.txt"})", 10, 1, true);
  last_write_time(summary, written - std::chrono::seconds(10));
  EXPECT_THROW(Transform::load(here), InputError);
  for (const char* text : {R"({"transform": "TransformParameters.1.txt"})", R"({"transform": "absent.txt"})",
                           R"({"transform": null})", "[]", "{", ""})
    expect(text, 10, 2, false);
}

TEST_F(Library, AnInverseMapsBackChainsAndIsSavedAsAField) {
  const TemporaryFolder folder;
  const Transform forward = bent();
  const Transform backward = forward.inverse();
  const Coordinates there = forward.map(kMiddle);
  EXPECT_THAT(backward.map(there), is_near(kMiddle, 1e-9));
  EXPECT_EQ(backward.inverse().map(kMiddle), there);
  EXPECT_THAT(forward.then(backward).map(kMiddle), is_near(kMiddle, 0.01));
  EXPECT_THROW(backward.to_maps(), InputError);
  backward.save(folder / "back.txt");
  EXPECT_THAT(Transform::from_maps(Transform::load(folder / "back.txt").to_maps()).map(there),
              is_near(kMiddle, 0.01));
}

TEST_F(Library, LinearTransformsChainInOrderAndInvertExactly) {
  const Transform stretch = Transform::affine(3, {{{2, 0, 0}, {0, 1, 1}, {0, 0, 4}}}, {0, 0, 0});
  const Transform both = Transform::affine(3, kIdentity, {1, 2, 3}).then(stretch);
  EXPECT_TRUE(both.is_linear() && both.inverse().is_linear());
  EXPECT_THAT(both.map(Coordinates{1, 1, 1}), ElementsAre(4, 7, 16));
  EXPECT_THAT(both.inverse().map(Coordinates{4, 7, 16}), is_near({1, 1, 1}, 1e-12));
  EXPECT_THROW(Transform::affine(2, {}, {}).inverse(), InputError);
  EXPECT_THROW(both.then(Transform::affine(2, kIdentity, {})), InputError);
}

TEST_F(Library, ASampledFieldStandsForItsTransform) {
  const Transform transform = bent();
  std::vector<double> vectors(2 * plane().voxel_count());
  context_.sample(transform, Quantity::displacement, {vectors.data(), plane()});
  const Transform field = Transform::from_field({vectors.data(), plane(), 2});
  EXPECT_THAT(field.map(kMiddle), is_near(transform.map(kMiddle), 0.01));
  EXPECT_THROW(Transform::from_field(pair_.fixed), InputError);
}

}  // namespace
}  // namespace voxwarp::testing
