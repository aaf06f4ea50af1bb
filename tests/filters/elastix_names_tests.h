#pragma once

#include <itkElastixRegistrationMethod.h>
#include <itkTransformixFilter.h>

#include "fixture.h"

namespace voxwarp::testing {

using Elastix = itk::ElastixRegistrationMethod<Image, Shorts>;
using Transformix = itk::TransformixFilter<Image>;
using Maps = elx::ParameterObject;

inline Elastix::Pointer elastix_with(const std::vector<std::string>& names) {
  const Elastix::ParameterObjectPointer stages = Maps::New();
  for (const std::string& name : names) stages->AddParameterMap(Maps::GetDefaultParameterMap(name, 2, 20));
  stages->SetParameter("MaximumNumberOfIterations", "60");
  const auto filter = Elastix::New();
  filter->SetFixedImage(blobs());
  filter->SetMovingImage(blobs<Shorts>(3));
  filter->SetParameterObject(stages);
  return filter;
}

/// The truncated blobs that elastix_with registers.
inline Transformix::Pointer transformix_with(const Maps* maps) {
  const auto moving = blobs(3);
  std::for_each_n(moving->GetBufferPointer(), moving->GetPixelContainer()->Size(),
                  [](float& value) { value = std::trunc(value); });
  const auto filter = Transformix::New();
  filter->SetMovingImage(moving);
  filter->SetTransformParameterObject(maps);
  return filter;
}

inline double difference_from(Elastix& registration, const Transformix::Pointer& transformix) {
  transformix->Update();
  return largest_difference(transformix->GetOutput(), registration.GetOutput());
}

TEST(ParameterObject, HasElastixsDefaultMaps) {
  const Elastix::ParameterMapType spline = Maps::GetDefaultParameterMap("bspline", 3, 7.5);
  EXPECT_THAT(spline.at("Metric"),
              ElementsAre("AdvancedMattesMutualInformation", "TransformBendingEnergyPenalty"));
  EXPECT_THAT(spline.at("GridSpacingSchedule"), ElementsAre("2", "1.4142135623730951", "1"));
  EXPECT_THAT(spline.at("FinalGridSpacingInPhysicalUnits"), ElementsAre("7.5"));
  EXPECT_THAT(Maps::GetDefaultParameterMap("rigid").at("Transform"), ElementsAre("EulerTransform"));
  EXPECT_THAT(Maps::GetDefaultParameterMap("groupwise").at("Transform"),
              ElementsAre("BSplineStackTransform"));
  EXPECT_THROW(Maps::GetDefaultParameterMap("nonrigid"), itk::ExceptionObject);
  EXPECT_EQ(Elastix::New()->GetParameterObject()->GetParameterMap(2),
            Maps::GetDefaultParameterMap("bspline"));
}

TEST(ParameterObject, IsEditedWrittenAndReadBack) {
  const auto maps = Maps::New(), read = Maps::New();
  maps->SetParameterMaps({Maps::GetDefaultParameterMap("bspline"), Maps::GetDefaultParameterMap("affine")});
  maps->SetParameter(1, "Scales", Maps::ParameterValueVectorType{"1", "2.5"});
  maps->SetParameter("ResultImageName", "a b\\c");
  maps->RemoveParameter(0, "Resampler");
  EXPECT_TRUE(maps->HasParameter("Resampler"));
  EXPECT_FALSE(maps->HasParameter(0, "Resampler"));
  EXPECT_THROW(maps->SetParameter(2, "Scales", "1"), itk::ExceptionObject);

  const TemporaryFolder folder;
  const Maps::ParameterFileNameVectorType files{folder / "a.txt", folder / "b.toml"};
  maps->WriteParameterFiles(files);
  read->ReadParameterFiles(files);
  EXPECT_EQ(read->GetParameterMaps(), maps->GetParameterMaps());
  EXPECT_THROW(maps->WriteParameterFile(files[0]), itk::ExceptionObject);
  EXPECT_THROW(Maps::WriteParameterFile(maps->GetParameterMap(0), folder / "absent/a.txt"),
               itk::ExceptionObject);
  EXPECT_THROW(read->AddParameterFile(folder / "absent.txt"), itk::ExceptionObject);
}

TEST(ElastixNames, RegisterAndTransformInSilenceWithoutFiles) {
  const TemporaryFolder folder;
  const std::filesystem::path before = std::filesystem::current_path();
  std::filesystem::current_path(folder.path());
  ::testing::internal::CaptureStdout();
  const auto registration = elastix_with({"rigid", "bspline"});
  const auto runs = count_events(*registration, itk::StartEvent());
  const auto transformix = transformix_with(registration->GetTransformParameterObject());
  transformix->ComputeDeformationFieldOn();
  EXPECT_LT(difference_from(*registration, transformix), 0.01);
  registration->Update();
  EXPECT_EQ(::testing::internal::GetCapturedStdout(), "");
  std::filesystem::current_path(before);
  EXPECT_THAT(files_in(folder.path()), ElementsAre());
  EXPECT_EQ(*runs, 1);

  ASSERT_EQ(registration->GetNumberOfTransforms(), 2U);
  EXPECT_STREQ(Elastix::ConvertToItkTransform(*registration->GetNthTransform(1))->GetNameOfClass(),
               "Euler3DTransform");
  const auto whole = Elastix::ConvertToItkTransform(*registration->GetCombinationTransform());
  const Image::IndexType middle{{7, 17, 22}};
  Point at;
  registration->GetOutput()->TransformIndexToPhysicalPoint(middle, at);
  const double shift = (whole->TransformPoint(at) - at)[0];
  EXPECT_NEAR(shift, 3, 0.5);
  EXPECT_NEAR(transformix->GetOutputDeformationField()->GetPixel(middle)[0], shift, 1e-4);

  const Maps::Pointer first = registration->GetTransformParameterObject();
  const Maps::ParameterMapVectorType kept = first->GetParameterMaps();
  registration->GetParameterObject()->SetParameter("WriteResultImage", "false");
  registration->SetInitialTransformParameterObject(first);
  registration->Update();
  registration->Update();
  EXPECT_EQ(*runs, 2);
  EXPECT_EQ(registration->GetOutput()->GetBufferedRegion().GetNumberOfPixels(), 0U);
  EXPECT_EQ(registration->GetTransformParameterObject()->GetNumberOfParameterMaps(), 4U);
  EXPECT_EQ(first->GetParameterMaps(), kept);
}

TEST(ElastixNames, WriteFilesThatReadBack) {
  const TemporaryFolder folder;
  const auto registration = elastix_with({"translation", "bspline"});
  registration->GetParameterObject()->SetParameter("ResultImageFormat", "mha");
  registration->SetLogFileName("run.log");
  EXPECT_THAT(failure_of(*registration), HasSubstr("SetOutputDirectory"));
  registration->SetOutputDirectory(folder / "absent");
  EXPECT_THAT(failure_of(*registration), HasSubstr("does not exist"));
  registration->SetOutputDirectory(folder.path());
  registration->SetInitialTransform(tilt());
  registration->Update();
  EXPECT_THAT(files_in(folder.path()),
              ElementsAre("InitialTransformParameters.0.txt", "TransformParameters.0.txt",
                          "TransformParameters.1.txt", "result.1.mha", "run.log"));
  EXPECT_THAT(contents_of(folder / "run.log"), HasSubstr("Final metric value"));
  EXPECT_NEAR(ImageView::read(folder / "result.1.mha").geometry().origin[2], -55 + 11 * 2.5, 1e-6);

  const auto transformix = transformix_with(nullptr);
  transformix->SetTransformParameterFileName(folder / "TransformParameters.1.txt");
  EXPECT_LT(difference_from(*registration, transformix), 0.01);
  const auto read = Maps::New();
  read->ReadParameterFile(folder / "TransformParameters.0.txt");  // Its link leads to the initial transform.
  read->AddParameterFile(folder / "TransformParameters.1.txt");
  EXPECT_LT(difference_from(*registration, transformix_with(read)), 0.01);
}

TEST(ElastixNames, CarryAnInitialFieldWithAndWithoutFiles) {
  const auto registration = elastix_with({"translation"});
  registration->SetExternalInitialTransform(swirl());
  registration->Update();
  EXPECT_LT(difference_from(*registration, transformix_with(registration->GetTransformParameterObject())),
            0.01);

  const TemporaryFolder folder;
  registration->SetOutputDirectory(folder.path());
  registration->Update();
  EXPECT_THAT(files_in(folder.path()), ::testing::Contains("result.0.nii"));
  EXPECT_EQ(registration->GetTransformParameterObject()->GetNumberOfParameterMaps(), 2U);
  const auto transformix = transformix_with(nullptr);
  transformix->SetTransformParameterFileName(folder / "TransformParameters.0.txt");
  EXPECT_LT(difference_from(*registration, transformix), 0.01);
}

TEST(ElastixNames, HaveTheSignaturesOfElastix) {
  const auto registration = elastix_with({"spline"});
  const auto points = Elastix::PointContainerType<float>::New();
  for (const Point& corner : {point(0, 0, 0), point(9, 0, 0), point(0, 9, 0), point(0, 0, 9.5)})
    points->CastToSTLContainer().emplace_back().CastFrom(corner);
  registration->SetFixedPoints(points);
  registration->Update();
  EXPECT_EQ(registration->GetTransformParameterObject()->GetParameter(0, "FixedImageLandmarks").back(),
            "9.5");

  const auto initial = tilt();
  registration->SetExternalInitialTransform(initial);
  Elastix::TransformType* const external = registration->GetExternalInitialTransform();
  EXPECT_EQ(external, initial.GetPointer());
  registration->SetInitialTransform(initial);
  EXPECT_EQ(registration->GetExternalInitialTransform(), nullptr);
  EXPECT_EQ(registration->GetInitialTransform(), initial.GetPointer());

  EXPECT_FALSE(registration->GetParameterObject()->HasParameter(5, "Transform"));
  const auto transformix = Transformix::New();
  transformix->SetTransformParameterFileName("any.txt");
  EXPECT_NE(transformix->GetTransformParameterObject(), nullptr);
}

TEST(ElastixNames, ReadLandmarksFromFiles) {
  const TemporaryFolder folder;
  const auto registration = elastix_with({"spline"});
  registration->SetFixedPointSetFileName(folder.write("bad.txt", "point 2 0 0 0"));
  EXPECT_THAT(failure_of(*registration), HasSubstr("too few numbers for 2 points"));
  registration->SetFixedPointSetFileName(
      folder.write("good.txt", "index 5  0 9 15  14 9 15  7 25 15  7 17 30  7 17 22"));
  registration->Update();
  const std::vector<double> landmarks = detail::numbers_of(
      registration->GetTransformParameterObject()->GetParameterMap(0), "FixedImageLandmarks");
  ASSERT_EQ(landmarks.size(), 15U);
  EXPECT_NEAR(landmarks[2], -55 + 15 * 2.5, 1e-9);
  EXPECT_STREQ(registration->GetNthTransform(0)->GetNameOfClass(), "DisplacementFieldTransform");
}

TEST(ElastixNames, TransformixTakesAnItkTransformForPointsMeshesAndJacobians) {
  const auto maps = Maps::New();
  maps->SetParameterMap(Transformix::ParameterMapType{{"Size", {"4", "3", "2"}},
                                                      {"Index", {"1", "0", "0"}},
                                                      {"Spacing", {"2", "2", "2"}},
                                                      {"ResultImageFormat", {"mha"}}});
  const auto affine = Affine::New();
  affine->Scale(2);
  affine->Shear(0, 1, 0.25);
  const auto mesh = Transformix::MeshType::New();
  mesh->SetPoint(0, Transformix::MeshType::PointType(1.F));
  const TemporaryFolder inputs, folder;
  const auto filter = Transformix::New();
  EXPECT_THAT(failure_of(*filter), HasSubstr("SetTransformParameterObject"));
  filter->SetTransformParameterObject(maps);
  filter->SetTransform(affine);
  filter->SetInputMesh(mesh);
  filter->SetFixedPointSetFileName(inputs.write("points.txt", "index\n1\n1 2 0\n"));
  EXPECT_THAT(failure_of(*filter), HasSubstr("SetOutputDirectory"));
  filter->SetOutputDirectory(folder.path());
  filter->ComputeSpatialJacobianOn();
  filter->ComputeDeterminantOfSpatialJacobianOn();
  filter->LogToConsoleOn();
  ::testing::internal::CaptureStdout();
  filter->Update();
  EXPECT_THAT(::testing::internal::GetCapturedStdout(), HasSubstr("voxwarp"));

  EXPECT_THAT(files_in(folder.path()),
              ElementsAre("fullSpatialJacobian.mha", "outputpoints.txt", "spatialJacobian.mha"));
  EXPECT_EQ(contents_of(folder / "outputpoints.txt"),
            "Point\t0\t; InputIndex = [ 1 2 0 ]\t; InputPoint = [ 2.000000 4.000000 0.000000 ]"
            "\t; OutputIndexFixed = [ 3 4 0 ]\t; OutputPoint = [ 6.000000 8.000000 0.000000 ]"
            "\t; Deformation = [ 4.000000 4.000000 0.000000 ]\n");
  EXPECT_EQ(filter->GetOutputMesh()->GetPoint(0)[0], 2.5);
  EXPECT_EQ(mesh->GetPoint(0)[0], 1);
  EXPECT_NEAR(filter->ComputeSpatialJacobianDeterminantImage()->GetPixel({{4, 2, 1}}), 8, 1e-5);
  EXPECT_NEAR(filter->ComputeSpatialJacobianMatrixImage()->GetPixel({{1, 0, 0}})(0, 1), 0.5, 1e-5);
}

}  // namespace voxwarp::testing
