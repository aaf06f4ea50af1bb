#pragma once

#include <itkImageFileWriter.h>
#include <itkMetaImageIO.h>

#include <numeric>

#include "fixture.h"

namespace voxwarp::testing {

TEST(ResampleFilter, AgreesWithItkThroughEveryKindOfTransform) {
  const auto image = blobs();
  const std::vector<ItkTransform::Pointer> transforms{tilt(),
                                                      bend(*image),
                                                      swirl(),
                                                      Bulge::New(),
                                                      chain({tilt(), bend(*image), chain({swirl(), tilt()})}),
                                                      chain({tilt(), Bulge::New(), bend(*image)})};
  const auto filter = Resampler::New();
  filter->SetInput(image);
  filter->SetInterpolator(Interpolator::linear);
  for (const ItkTransform* transform : transforms) {
    filter->SetTransform(transform);
    filter->Update();
    // Positions are float: 1e-4 of a voxel, on slopes of 300 a voxel.
    EXPECT_LT(largest_difference(filter->GetOutput(), resampled_by_itk(image, transform)), 0.05)
        << transform->GetNameOfClass();
  }
}

TEST(ResampleFilter, BendsTheOuterVoxelsOfASplinesDomain) {
  const auto ramp = make_image<Image>([](const Point& at) { return at[2]; });
  const auto spline = bend(*ramp, 0);
  const auto filter = Resampler::New();
  filter->SetInput(ramp);
  filter->SetInterpolator(Interpolator::linear);
  filter->SetTransform(spline);
  filter->Update();
  const Image::IndexType top{{7, 17, 33}};
  Point at;
  ramp->TransformIndexToPhysicalPoint(top, at);
  const auto theirs = resampled_by_itk(ramp, spline);
  ASSERT_GT(spline->TransformPoint(at).EuclideanDistanceTo(at), 0.01);
  EXPECT_NEAR(filter->GetOutput()->GetPixel(top), theirs->GetPixel(top), 1e-3);
}

TEST(ResampleFilter, RunsAgainOnlyAfterAChange) {
  const auto image = blobs();
  const auto affine = tilt();
  const auto field = swirl();
  const auto composite = chain({affine, field});
  const auto filter = Resampler::New();
  const auto runs = count_events(*filter, itk::StartEvent());
  const auto update = [&] {
    filter->SetInput(image);
    filter->SetTransform(composite);
    filter->SetInterpolator(Interpolator::cubic);
    filter->Update();
    return *runs;
  };
  EXPECT_EQ(update(), 1);
  EXPECT_EQ(update(), 1);
  affine->Rotate(0, 1, 0.1);
  EXPECT_EQ(update(), 2);
  field->GetModifiableDisplacementField()->Modified();
  EXPECT_EQ(update(), 3);
  image->FillBuffer(7);
  image->Modified();
  EXPECT_EQ(update(), 4);
  EXPECT_NEAR(filter->GetOutput()->GetPixel({{7, 17, 22}}), 7, 1e-4);
  EXPECT_EQ(update(), 4);
}

TEST(ResampleFilter, StreamsIntoAWriter) {
  const TemporaryFolder folder;
  const auto image = blobs();
  const auto filter = Resampler::New();
  filter->SetInput(image);
  filter->SetTransform(chain({tilt(), bend(*image)}));
  const auto pieces = count_events(*filter, itk::StartEvent());
  const auto writer = itk::ImageFileWriter<Image>::New();
  writer->SetImageIO(itk::MetaImageIO::New());
  writer->SetInput(filter->GetOutput());
  writer->SetFileName(folder / "pieces.mhd");
  writer->SetNumberOfStreamDivisions(4);
  writer->Update();
  EXPECT_EQ(*pieces, 4);
  EXPECT_LE(filter->GetOutput()->GetBufferedRegion().GetSize(2), 6U);

  filter->UpdateLargestPossibleRegion();
  const Image::Pointer whole = filter->GetOutput();
  whole->DisconnectPipeline();
  const std::string bytes(reinterpret_cast<const char*>(whole->GetBufferPointer()),
                          sizeof(float) * 29 * 26 * 23);
  EXPECT_TRUE(contents_of(folder / "pieces.raw") == bytes);

  filter->UpdateOutputInformation();
  filter->GetOutput()->SetRequestedRegion(Image::RegionType({{1, 12, 20}}, {{9, 5, 3}}));
  filter->Update();
  EXPECT_EQ(filter->GetOutput()->GetPixelContainer()->Size(), 9U * 5 * 3);
  EXPECT_NEAR(filter->GetOutput()->GetPixel({{4, 15, 22}}), whole->GetPixel({{4, 15, 22}}), 1e-3);
}

TEST(ResampleFilter, TakesAReferenceWithoutPixelsAndSaturatesIn2D) {
  using Plane = itk::Image<unsigned char, 2>;
  const auto image = Plane::New();
  image->SetRegions(Plane::RegionType({{3, -2}}, {{4, 2}}));
  image->Allocate();
  std::iota(image->GetBufferPointer(), image->GetBufferPointer() + 8, 1);
  const auto reference = itk::ImageBase<2>::New();
  reference->SetRegions(Plane::RegionType({{4, -1}}, {{3, 1}}));
  const auto filter = ResampleFilter<Plane>::New();
  filter->SetInput(image);
  filter->SetReferenceImage(reference);
  filter->SetTransform(Transform::affine(2, Geometry().direction, {1, 0, 0}));
  filter->SetInterpolator(Interpolator::nearest);
  filter->SetDefaultPixelValue(300);
  filter->Update();
  const unsigned char* pixels = filter->GetOutput()->GetBufferPointer();
  EXPECT_EQ(filter->GetOutput()->GetBufferedRegion(), reference->GetLargestPossibleRegion());
  EXPECT_THAT(std::vector<int>(pixels, pixels + 3), ElementsAre(7, 8, 255));

  filter->SetTransform(Transform::affine(3, Geometry().direction, {}));
  EXPECT_THAT(failure_of(*filter), HasSubstr("is 3D"));
}

TEST(ResampleFilter, RefusesMissingPixelsAndRecovers) {
  const auto filter = Resampler::New();
  EXPECT_THAT(failure_of(*filter), HasSubstr("required"));
  const auto image = blobs(), hollow = Image::New();
  hollow->SetRegions(image->GetLargestPossibleRegion());
  filter->SetInput(hollow);
  EXPECT_THAT(failure_of(*filter), HasSubstr("no pixels"));
  filter->SetInput(image);
  filter->Update();
  EXPECT_LT(largest_difference(filter->GetOutput(), image), 0.01);
}

}  // namespace voxwarp::testing
