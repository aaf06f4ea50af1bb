#pragma once

#include "fixture.h"

namespace voxwarp::testing {

/// The moving blobs lie 3 mm along x.
inline Registration::Pointer registration_of(const Image* fixed, const std::vector<Stage>& stages) {
  const auto filter = Registration::New();
  filter->SetFixedImage(fixed);
  filter->SetMovingImage(blobs<Shorts>(3));
  filter->SetStages(stages);
  return filter;
}

inline double miss(const ItkTransform* transform, double shift = 3) {
  return transform->TransformPoint(point(0, 0, 0)).EuclideanDistanceTo(point(shift, 0, 0));
}

TEST(RegistrationFilter, FindsTheShiftAndGivesItToItk) {
  const auto fixed = blobs();
  const auto filter = registration_of(
      fixed,
      {quick(Model::rigid), quick(Model::bspline).with("ResampleInterpolator", {"FinalLinearInterpolator"})});
  EXPECT_EQ(filter->GetTransform(), nullptr);
  EXPECT_THROW(filter->GetResult(), itk::ExceptionObject);
  std::vector<float> progress;
  filter->AddObserver(itk::ProgressEvent(),
                      [&](const itk::EventObject&) { progress.push_back(filter->GetProgress()); });
  filter->Update();

  EXPECT_LT(miss(filter->GetTransform()), 0.3);
  EXPECT_LT(largest_distance(*filter->GetTransform(), filter->GetResult()), 1e-9);
  // The short moving image is the float one, truncated.
  EXPECT_LT(largest_difference(filter->GetOutput(), resampled_by_itk(blobs(3), filter->GetTransform())),
            1.05);
  ASSERT_EQ(filter->GetSummary().stages.size(), 2U);
  EXPECT_EQ(filter->GetSummary().stages[1].iterations, 100);
  ASSERT_GT(progress.size(), 2U);
  EXPECT_TRUE(std::is_sorted(progress.begin(), progress.end()));
  EXPECT_EQ(progress.back(), 1);
}

TEST(RegistrationFilter, RunsAPresetWithScoresAReportAndADryRun) {
  const auto fixed = blobs();
  const auto filter = registration_of(fixed, {});
  filter->SetPreset({Preset::rigid});
  filter->SetScoreInputs({std::vector<Coordinates>{{0, 0, 0}}, std::vector<Coordinates>{{3, 0, 0}}});
  filter->DrawReportOn();
  EXPECT_FALSE(filter->GetDryRun().operations.empty());
  filter->Update();
  EXPECT_LT(miss(filter->GetTransform()), 0.3);
  EXPECT_NEAR(filter->GetSummary().landmarks.value().after.mean, miss(filter->GetTransform()), 1e-6);
  EXPECT_TRUE(filter->GetSummary().verdict.has_value());
  EXPECT_THAT(filter->GetJobResult().report(), HasSubstr("Verdict"));
}

TEST(RegistrationFilter, AlignsThePlanesOfASeries) {
  const auto series = Image::New();
  series->SetRegions(Image::SizeType{{40, 36, 3}});
  series->Allocate();
  for (int i = 0; i < 40 * 36 * 3; ++i) {
    const int frame = i / (40 * 36), y = i / 40 % 36, x = i % 40 - frame;
    series->GetBufferPointer()[i] =
        static_cast<float>(100 * std::exp(-(x - 14) * (x - 14) / 20.0 - (y - 15) * (y - 15) / 9.0) +
                           60 * std::exp(-(x - 25) * (x - 25) / 9.0 - (y - 22) * (y - 22) / 20.0));
  }
  const auto filter = RegistrationFilter<Image>::New();
  filter->SetFixedImage(series);
  filter->SetMovingImage(series);
  filter->SetPreset({Preset::motion});
  filter->Update();
  EXPECT_NEAR(filter->GetSummary().motion.at(2).shift[0], 1, 0.15);
  EXPECT_NEAR(filter->GetOutput()->GetPixel({{12, 15, 0}}), filter->GetOutput()->GetPixel({{12, 15, 2}}), 3);
}

TEST(RegistrationFilter, RunsWhenAResamplerPullsAndAgainOnlyAfterAChange) {
  const auto fixed = blobs();
  const auto mask = make_image<Mask>([](const Point&) { return 1; });
  const auto initial = Affine::New();
  const auto filter = registration_of(fixed, {});
  filter->WarpMovingImageOff();
  const auto resampler = Resampler::New();
  resampler->SetInput(blobs(3));
  resampler->SetTransformInput(filter->GetTransformOutput());
  const auto runs = count_events(*filter, itk::StartEvent()),
             warps = count_events(*resampler, itk::StartEvent());
  Stage stage = quick(Model::translation);
  const auto update = [&] {
    filter->SetFixedImage(fixed);
    filter->SetFixedMask(mask);
    filter->SetStages({stage});
    filter->SetInitialTransform(initial);
    resampler->Update();
    filter->Update();
    EXPECT_EQ(*warps, *runs);
    return *runs;
  };
  EXPECT_EQ(update(), 1);
  EXPECT_EQ(update(), 1);
  EXPECT_LT(largest_difference(resampler->GetOutput(), fixed), 20);
  EXPECT_EQ(filter->GetOutput()->GetBufferedRegion().GetNumberOfPixels(), 0U);
  mask->Modified();
  EXPECT_EQ(update(), 2);
  stage = stage.with("RandomSeed", {"5"});
  EXPECT_EQ(update(), 3);
  initial->Translate(point(1, 0, 0).GetVectorFromOrigin());
  EXPECT_EQ(update(), 4);
  filter->WarpMovingImageOn();
  EXPECT_EQ(update(), 5);
  EXPECT_LT(largest_difference(filter->GetOutput(), fixed), 20);

  // Pixels that change behind ITK's back must not meet the pyramid that was kept.
  std::copy_n(blobs(1)->GetBufferPointer(), fixed->GetPixelContainer()->Size(), fixed->GetBufferPointer());
  filter->Modified();
  EXPECT_EQ(update(), 6);
  EXPECT_LT(miss(filter->GetTransform(), 2), 0.2);
}

TEST(RegistrationFilter, AbortsAndRunsAgain) {
  const auto filter = registration_of(blobs(), {quick(Model::translation)});
  filter->SetContext(std::make_shared<Context>());
  const auto aborts = count_events(*filter, itk::AbortEvent());
  const auto observer = filter->AddObserver(itk::ProgressEvent(),
                                            [&](const itk::EventObject&) { filter->AbortGenerateDataOn(); });
  EXPECT_THROW(filter->Update(), itk::ProcessAborted);
  EXPECT_EQ(*aborts, 1);
  filter->RemoveObserver(observer);
  filter->Update();
  EXPECT_LT(miss(filter->GetTransform()), 0.2);
}

TEST(RegistrationFilter, SaysWhatIsWrong) {
  const auto filter = registration_of(blobs(), {});
  filter->SetStages({quick(Model::affine).with("Metric", {"MatesMI"})});
  EXPECT_THAT(failure_of(*filter), HasSubstr("MatesMI"));
  EXPECT_THAT(failure_of(*filter), HasSubstr("MatesMI"));
  filter->SetMovingImage(nullptr);
  EXPECT_THAT(failure_of(*filter), HasSubstr("MovingImage"));
}

TEST(RegistrationFilter, AMaskHidesADecoy) {
  const auto fixed = blobs();
  const auto decoy = make_image<Image>([](const Point& at) { return at[0] > 3 ? 3000 : 0; });
  for (std::size_t i = 0; i < fixed->GetPixelContainer()->Size(); ++i)
    fixed->GetBufferPointer()[i] += decoy->GetBufferPointer()[i];
  const auto filter = registration_of(fixed, {quick(Model::translation)});
  filter->SetFixedMask(make_image<Mask>([](const Point& at) { return at[0] < -2; }));
  filter->Update();
  EXPECT_LT(miss(filter->GetTransform()), 0.3);
  filter->RemoveFixedMask();
  filter->Update();
  EXPECT_GT(miss(filter->GetTransform()), 1);
}

TEST(RegistrationFilter, ASecondMetricTakesTheSecondImageOrTheLandmarks) {
  const Stage two = quick(Model::translation)
                        .with("Registration", {"MultiMetricMultiResolutionRegistration"})
                        .with("Metric0Weight", {"0"})
                        .with("Metric1Weight", {"1"});
  const auto filter =
      registration_of(blobs(), {two.with("Metric", {"AdvancedMeanSquares", "AdvancedMeanSquares"})});
  filter->AddMovingImage(blobs<Shorts>(-2));
  EXPECT_EQ(filter->GetNumberOfMovingImages(), 2U);
  EXPECT_THROW(filter->GetMovingImage(2), itk::ExceptionObject);
  filter->Update();
  EXPECT_LT(miss(filter->GetTransform(), -2), 0.2);

  filter->SetMovingImage(filter->GetMovingImage());
  EXPECT_EQ(filter->GetNumberOfMovingImages(), 1U);
  filter->SetStages(
      {two.with("Metric", {"AdvancedMeanSquares", "CorrespondingPointsEuclideanDistanceMetric"})});
  const auto from = Registration::PointContainerType::New(), to = Registration::PointContainerType::New();
  from->InsertElement(0, point(1, 1, 1));
  filter->SetFixedPoints(from);
  filter->SetMovingPoints(to);
  for (const double shift : {-4, 5}) {
    to->InsertElement(0, point(1 + shift, 1, 1));
    filter->Update();
    EXPECT_LT(miss(filter->GetTransform(), shift), 0.7);  // The distance has a kink, round which steps dance.
  }
}

TEST(RegistrationFilter, StartsFromAnyItkTransform) {
  const auto filter =
      registration_of(blobs(), {quick(Model::affine).with("MaximumNumberOfIterations", {"0"})});
  const auto initial = chain({Bulge::New(), tilt()});
  filter->SetInitialTransform(initial);
  filter->Update();
  EXPECT_LT(largest_distance(*initial, filter->GetResult()), 0.02);
  EXPECT_LT(largest_distance(*filter->GetTransform(), filter->GetResult()), 1e-3);
}

}  // namespace voxwarp::testing
