#include "params/files.h"
#include "params/series_files.h"

namespace voxwarp::params {
namespace {

using ::testing::DoubleNear;
using ::testing::ThrowsMessage;

/// For ten frames of 3D, half a second apart.
SeriesParameters series_with(const Keys& changes) {
  const Keys base{{"Transform", "BSplineStackTransform"},
                  {"Metric", "VarianceOverLastDimensionMetric"},
                  {"Optimizer", "AdaptiveStochasticGradientDescent"},
                  {"ImageSampler", "Random"},
                  {"NumberOfResolutions", "2"},
                  {"ImagePyramidSchedule", "4 4 2 3 1 1 1 0"}};
  const TemporaryFolder folder;
  return parse_series_parameters(read_parameter_keys(folder.write("p.txt", text_of(changes, base))), 3,
                                 {10, 0, 0.5});
}

TEST(SeriesKeys, HaveTimeAsTheirLastAxis) {
  const SeriesParameters read = series_with({{"Transform", "BSplineTransform"},
                                             {"FixedImageDimension", "4"},
                                             {"UseCyclicTransform", "true"},
                                             {"FinalGridSpacingInVoxels", "5 6 7 3"},
                                             {"GridSpacingSchedule", "8 8 4 2 1 1 1 1"},
                                             {"SampleLastDimensionRandomly", "false true"},
                                             {"SubtractMean", "false"}});
  const SeriesStage& stage = read.stage;
  EXPECT_THAT(read.file.warnings, IsEmpty());
  EXPECT_TRUE(stage.cyclic && stage.smooth_in_time && !stage.levels[0].group.subtract_mean);
  EXPECT_THAT(stage.frame.moving_pyramids[0].factors, ElementsAre(Index3{4, 4, 2}, Index3{1, 1, 1}));
  EXPECT_EQ(stage.frame.levels[0].grid_spacing_factor, Vec3(8, 8, 4));
  EXPECT_THAT((std::array{stage.levels[0].time_sigma, stage.levels[1].time_sigma,
                          stage.levels[0].knot_spacing, stage.levels[1].knot_spacing}),
              ElementsAre(1.5, 0, 3, 1.5));
  EXPECT_EQ(stage.levels[0].group.random_frames, 0);
  EXPECT_EQ(stage.levels[1].group.random_frames, 10);
  EXPECT_THAT(
      std::get<LinearOptions>(series_with({{"Transform", "EulerStackTransform"}}).stage.frame.transform)
          .scales,
      ElementsAre(1e4, 1e4, 1e4, 1, 1, 1));
}

TEST(SeriesKeys, ThatCannotWorkAreNamed) {
  const std::vector<std::pair<Keys, std::string>> cases{
      {{{"FixedImageDimension", "3"}}, "p.txt:1: FixedImageDimension says 3D, but the series is 4D"},
      {{{"Metric", "AdvancedMeanSquares"}}, "is not supported for a series"},
      {{{"MovingImagePyramid", "MovingRecursiveImagePyramid"}}, "would drop frames"},
      {{{"ImagePyramidSchedule", "4 4 4 0 1 1 1"}}, "give 8"},
      {{{"Optimizer", "PreconditionedStochasticGradientDescent"}}, "Optimizer is not supported for a series"},
      {{{"Transform", "EulerStackTransform"}, {"Scales", "1 2"}}, "give 1, or 6"}};
  for (const auto& each : cases)
    EXPECT_THAT([&] { series_with(each.first); }, ThrowsMessage<InputError>(HasSubstr(each.second)));
  EXPECT_THAT(series_with({{"ImagePyramidSchedule", ""}}).file.warnings,
              ElementsAre(HasSubstr("blurs into each other")));
}

/// 2 x 2 control points at each of three moments: x moves by 1, 2 and 4, and y by ten times that.
Keys linear_spline_in_time() {
  return {{"Transform", "BSplineTransform"},
          {"FixedImageDimension", "3"},
          {"BSplineTransformSplineOrder", "1"},
          {"GridSize", "2 2 3"},
          {"GridOrigin", "0 0 5"},
          {"GridSpacing", "9 9 2"},
          {"Size", "4 4 6"},
          {"TransformParameters",
           "1 1 1 1 2 2 2 2 4 4 4 4 10 10 10 10 20 20 20 20 40 40 40 40 0 0 0 0 0 0 0 0 0 0 0 0"}};
}

TEST(SeriesTransformFiles, BlendASplineInTimeAndWrapIfItIsCyclic) {
  const TemporaryFolder folder;
  const auto shift_at = [](const SeriesTransformFile& read, double moment) {
    const Vec3 shift = map_point(chain_at(read.stacks, moment), {{3, 3, 0}}).mm - Vec3(3, 3, 0);
    return std::array{shift[0], shift[1]};
  };
  const auto near = [](double x) { return ElementsAre(DoubleNear(x, 1e-9), DoubleNear(10 * x, 1e-9)); };
  const SeriesTransformFile open =
      read_series_transform_file(folder.write("a.txt", text_of(linear_spline_in_time())));
  EXPECT_THAT(shift_at(open, 8), near(3));
  EXPECT_THAT(shift_at(open, 10), near(0));

  const SeriesTransformFile cyclic = read_series_transform_file(
      folder.write("b.txt", text_of({{"UseCyclicTransform", "true"}}, linear_spline_in_time())));
  for (const char* name : {"c.txt", "c.toml"}) {
    const SeriesTransformFile again = read_series_transform_file(folder.write(
        name, format_stack_file(folder / name, cyclic.stacks.at(0), {}, cyclic.grid.value(), {})));
    EXPECT_THAT(shift_at(again, 10), near(2.5));
    EXPECT_THAT(shift_at(again, 4.5), near(1.75));
    EXPECT_EQ(again.grid.value().time().count, 6);
    EXPECT_THAT([&] { read_transform_file(folder / name); },
                ThrowsMessage<InputError>(HasSubstr("is for a series")));
  }
}

TEST(SeriesTransformFiles, ThatAreDamagedOrMoveInTimeAreRefused) {
  const TemporaryFolder folder;
  std::string moving = linear_spline_in_time().at("TransformParameters");
  moving.back() = '1';
  const std::vector<std::pair<Keys, std::string>> cases{
      {{{"TransformParameters", moving}}, "moves points in time"},
      {{{"GridSize", "2 2 5"}}, "do not suit 5 control points in time"},
      {{{"Direction", "0 0 1 0 1 0 1 0 0"}}, "mixes the last axis"},
      {{{"Transform", "EulerStackTransform"}}, "NumberOfSubTransforms is missing"},
      {{{"InitialTransformParametersFileName", "t.txt"}}, "the chain loops"}};
  for (const auto& each : cases) {
    EXPECT_THAT(
        [&] {
          read_series_transform_file(folder.write("t.txt", text_of(each.first, linear_spline_in_time())));
        },
        ThrowsMessage<InputError>(HasSubstr(each.second)));
  }
}

}  // namespace
}  // namespace voxwarp::params
