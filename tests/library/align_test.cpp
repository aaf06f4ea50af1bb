#include "library/scene.h"
#include "support/temporary_folder.h"

namespace voxwarp::testing {
namespace {

TEST_F(Library, EveryModelFindsAShift) {
  for (const Model model : {Model::translation, Model::rigid, Model::affine, Model::bspline}) {
    const Alignment found = context_.align(pair_, {quick(model)});
    EXPECT_THAT(found.transform.map(kMiddle), is_near(kTarget, model == Model::bspline ? 0.5 : 0.05));
    EXPECT_EQ(found.summary.device, "cpu");
    EXPECT_EQ(found.summary.stages.at(0).iterations, 200);
    EXPECT_LT(found.summary.stages[0].metric.value(), model == Model::bspline ? -0.98 : -0.999);
    EXPECT_THAT(found.summary.warnings, IsEmpty());
    EXPECT_EQ(found.summary.verdict, Verdict::ok);
  }
}

TEST_F(Library, SaysWhenImagesDoNotMatch) {
  const std::vector<float> far = painted({25, 20, 0});
  const RunSummary summary = context_
                                 .align({pair_.fixed, {far.data(), plane()}},
                                        {quick(Model::rigid).with("MaximumNumberOfIterations", {"1"})})
                                 .summary;
  EXPECT_NE(summary.verdict.value(), Verdict::ok);
  EXPECT_THAT(summary.reasons.at(0), HasSubstr("agreement"));
}

TEST_F(Library, TakesAnyPixelTypeAndCountsNanAsZero) {
  const std::vector<std::uint8_t> bytes = painted<std::uint8_t>();
  moving_[0] = NAN;
  const Alignment found =
      context_.align({{bytes.data(), plane()}, {moving_.data(), plane()}}, {quick(Model::rigid)});
  EXPECT_THAT(found.transform.map(kMiddle), is_near(kTarget, 0.05));
  EXPECT_THAT(found.summary.warnings, ElementsAre(HasSubstr("NaN")));
  EXPECT_TRUE(std::isnan(moving_[0])) << "the caller's pixels must stay as they are";
}

TEST_F(Library, StartsFromAnInitialTransformAndHeedsMasks) {
  Geometry far = plane();
  far.origin[0] += 500;
  const std::vector<std::int16_t> nothing(plane().voxel_count());
  Pair apart{pair_.fixed, {moving_.data(), far}};
  EXPECT_THROW(context_.align(apart, {quick(Model::rigid)}), RegistrationError);
  const AlignSettings settings{.initial = Transform::affine(2, kIdentity, {500, 0, 0})};
  EXPECT_THAT(context_.align(apart, {quick(Model::rigid)}, settings).transform.map(kMiddle),
              is_near({kTarget[0] + 500, kTarget[1], 0}, 0.05));
  apart.fixed_mask = {nothing.data(), plane()};
  EXPECT_THAT([&] { context_.align(apart, {quick(Model::rigid)}, settings); },
              ThrowsMessage<InputError>(HasSubstr("mask is empty")));
}

TEST_F(Library, TakesLandmarks) {
  const Stage stage =
      quick(Model::translation).with("Metric", {"CorrespondingPointsEuclideanDistanceMetric"});
  const AlignSettings settings{.fixed_points = {kMiddle, {0, 60, 0}},
                               .moving_points = {{-8, 71, 0}, {2, 61, 0}}};
  EXPECT_THAT(context_.align(pair_, {stage}, settings).transform.map(Coordinates{}), is_near({2, 1, 0}, 0.2));
  EXPECT_THAT(context_.align(pair_, {quick(Model::rigid)}, settings).summary.warnings,
              ElementsAre(HasSubstr("no effect")));
}

TEST_F(Library, AFileAndItsKeysAreTheSameStageAndErrorsSayWhere) {
  const TemporaryFolder folder;
  std::string text;
  const Stage typed = quick(Model::affine);
  for (const auto& [key, values] : typed.keys()) text += "(" + key + " " + values.at(0) + ")\n";
  const Stage read = Stage::read(folder.write("p.txt", "(NumberOfHistogramBin 9)\n" + text));
  const Alignment from_file = context_.align(pair_, {read});
  EXPECT_EQ(from_file.transform.to_maps(), context_.align(pair_, {typed}).transform.to_maps());
  EXPECT_THAT(from_file.summary.warnings, ElementsAre(HasSubstr("p.txt:1: NumberOfHistogramBin is unknown")));
  EXPECT_THAT(context_.align(pair_, {read.with("NumberOfHistogramBin", {})}).summary.warnings, IsEmpty());
  EXPECT_THAT(
      [&] {
        context_.align(pair_, {typed, typed.with("ImageSampler", {"RandomSparseMask"})});
      },
      ThrowsMessage<InputError>(HasSubstr("stage 1: ImageSampler")));
  EXPECT_THAT([&] { context_.align(pair_, {Stage(StageSettings{.levels = -1})}); },
              ThrowsMessage<InputError>(HasSubstr("NumberOfResolutions")));
  EXPECT_THROW(context_.align(pair_, std::vector<Stage>()), InputError);
}

TEST_F(Library, ProgressRisesToOneAndCanCancel) {
  std::vector<double> heard;
  std::size_t most = 1000;
  const AlignSettings settings{.progress = [&](double fraction, const std::string&) {
    heard.push_back(fraction);
    return heard.size() < most;
  }};
  const std::vector<Stage> stages{quick(Model::rigid), quick(Model::bspline)};
  const Transform whole = context_.align(pair_, stages, settings).transform;
  EXPECT_TRUE(std::is_sorted(heard.begin(), heard.end()));
  EXPECT_THAT(heard, ::testing::IsSupersetOf({0.0, 0.25, 0.5, 0.75, 1.0}));
  most = heard.size() + heard.size() / 2;
  EXPECT_THROW(context_.align(pair_, stages, settings), Cancelled);
  EXPECT_EQ(context_.align(pair_, stages).transform.to_maps(), whole.to_maps());
}

/// The promise that the pixels stay unchanged is broken on purpose, to see whether they are read again.
TEST_F(Library, KeepsThePyramidOfAViewWithinItsBudget) {
  const std::vector<Stage> stages{quick(Model::rigid)};
  Context forgetful({.device = Device::cpu, .kept_bytes = 0});
  const auto first = context_.align(pair_, stages).transform.to_maps();
  EXPECT_EQ(forgetful.align(pair_, stages).transform.to_maps(), first);
  std::copy(moving_.begin(), moving_.end(), fixed_.begin());
  EXPECT_EQ(context_.align(pair_, stages).transform.to_maps(), first);
  EXPECT_THAT(forgetful.align(pair_, stages).transform.map(kMiddle), is_near(kMiddle, 0.05));
  EXPECT_THAT(context_.align({{fixed_.data(), plane()}, pair_.moving}, stages).transform.map(kMiddle),
              is_near(kMiddle, 0.05));
}

TEST_F(Library, AMissingDeviceIsAFallbackOrAnError) {
  ContextSettings settings{.device = Device::opencl, .device_index = 99};
  const RunSummary summary = Context(settings).align(pair_, {quick(Model::rigid)}).summary;
  EXPECT_EQ(summary.device, "cpu");
  EXPECT_EQ(summary.fallbacks.size(), 1U);
  settings.allow_fallback = false;
  EXPECT_THROW(Context(settings).align(pair_, {quick(Model::rigid)}), DeviceError);
}

TEST_F(Library, PrintsNothingAndWritesNothing) {
  const TemporaryFolder folder;
  const std::filesystem::path before = std::filesystem::current_path();
  std::filesystem::current_path(folder.path());
  ::testing::internal::CaptureStdout();
  ::testing::internal::CaptureStderr();
  context_.align(pair_, {quick(Model::rigid).with("Nonsense", {"1"}).with("WriteIterationInfo", {"true"})});
  EXPECT_EQ(::testing::internal::GetCapturedStdout() + ::testing::internal::GetCapturedStderr(), "");
  std::filesystem::current_path(before);
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST_F(Library, RefusesImpossibleImages) {
  for (const Geometry& geometry :
       {Geometry{.dimension = 4}, Geometry{.size = {1, 0, 1}}, Geometry{.spacing = {1, -1, 1}},
        Geometry{.origin = {NAN, 0, 0}}, Geometry{.direction = {}},
        Geometry{.size = {1 << 20, 1 << 20, 1 << 20}}}) {
    EXPECT_THROW(ImageView(fixed_.data(), geometry), InputError);
  }
  EXPECT_THROW(ImageView(nullptr, PixelType::int8, plane()), InputError);
  EXPECT_THAT([] { ImageView::read("absent.mha"); }, ThrowsMessage<InputError>(HasSubstr("absent.mha")));
}

TEST_F(Library, APresetNeedsNoStagesAndCanBeCancelled) {
  const auto [transform, summary] = context_.align(pair_, PresetSettings{});
  EXPECT_THAT(transform.map(kMiddle), is_near(kTarget, 0.3));
  EXPECT_THAT(transform.inverse().map(transform.map(kMiddle)), is_near(kMiddle, 0.01));
  EXPECT_EQ(summary.verdict, Verdict::ok);
  EXPECT_TRUE(context_.align(pair_, PresetSettings{Preset::rigid}).transform.is_linear());
  const auto until_half = [](double fraction, const std::string&) { return fraction < 0.5; };
  EXPECT_THROW(context_.align(pair_, PresetSettings{}, {.progress = until_half}), Cancelled);
}

TEST_F(Library, AlignsASeriesToItsMean) {
  const std::vector<float> third = painted({-kShift[0], -kShift[1], 0});
  const std::vector<ImageView> frames{pair_.fixed, pair_.moving, {third.data(), plane()}};
  const Stage shifts = quick(Model::translation)
                           .with("Transform", {"TranslationStackTransform"})
                           .with("Metric", {"VarianceOverLastDimensionMetric"})
                           .with("ImagePyramidSchedule", {"2", "2", "0", "1", "1", "0"});
  for (const std::vector<Stage>& stages : {std::vector<Stage>(), {shifts}}) {
    const auto [transforms, summary] = context_.align_series(frames, stages);
    ASSERT_EQ(transforms.size(), 3U);
    EXPECT_THAT(transforms[0].map(kMiddle), is_near(kMiddle, 0.1));
    EXPECT_THAT(transforms[1].map(kMiddle), is_near(kTarget, 0.1));
    EXPECT_TRUE(summary.verdict.has_value());
  }
  Geometry other = plane();
  other.origin[0] += 5;
  EXPECT_THAT(
      [&] {
        context_.align_series({pair_.fixed, {third.data(), other}});
      },
      ThrowsMessage<InputError>(HasSubstr("frame 1 needs")));
}

}  // namespace
}  // namespace voxwarp::testing
