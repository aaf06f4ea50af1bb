// Images, transforms and judges for the filters' tests.
#pragma once

#include <gmock/gmock.h>
#include <itkCommand.h>
#include <itkResampleImageFilter.h>

#include "support/temporary_folder.h"
#include "voxwarp/itk/registration_filter.h"
#include "voxwarp/itk/resample_filter.h"

namespace voxwarp::testing {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

using Image = itk::Image<float, 3>;
using Shorts = itk::Image<short, 3>;
using Mask = itk::Image<unsigned char, 3>;
using Point = Image::PointType;
using ItkTransform = itk::Transform<double, 3, 3>;
using Affine = itk::AffineTransform<double, 3>;
using Spline = itk::BSplineTransform<double, 3, 3>;
using Field = itk::DisplacementFieldTransform<double, 3>;
using Composite = itk::CompositeTransform<double, 3>;
using Resampler = ResampleFilter<Image>;
using Registration = RegistrationFilter<Image, Shorts>;

inline Point point(double x, double y, double z) { return Point(std::array{x, y, z}.data()); }

/// Oblique, with unequal spacings and a start index that is not zero. The physical origin is near its middle.
template <class Result, class Value>
typename Result::Pointer make_image(const Value& value) {
  const auto image = Result::New();
  image->SetRegions(Image::RegionType({{-7, 4, 11}}, {{29, 26, 23}}));
  image->SetSpacing(std::array{2.0, 2.2, 2.5}.data());
  Image::DirectionType direction;
  direction.SetIdentity();
  direction(0, 0) = direction(1, 1) = 0.96;
  direction(0, 1) = -(direction(1, 0) = 0.28);
  image->SetDirection(direction);
  image->SetOrigin(point(-3.3, -38.8, -55));
  image->Allocate();
  for (std::size_t i = 0; i < image->GetPixelContainer()->Size(); ++i) {
    Point at;
    image->TransformIndexToPhysicalPoint(image->ComputeIndex(i), at);
    image->GetBufferPointer()[i] = static_cast<typename Result::PixelType>(value(at));
  }
  return image;
}

/// Three blobs of height 1000, shifted along x.
template <class Result = Image>
typename Result::Pointer blobs(double shift = 0) {
  return make_image<Result>([&](const Point& at) {
    double sum = 0;
    for (const Point& centre : {point(shift - 8, -5, 4), point(shift + 7, 6, 5), point(shift + 1, -2, -9)})
      sum += 1000 * std::exp(-at.SquaredEuclideanDistanceTo(centre) / 50);
    return sum;
  });
}

inline Affine::Pointer tilt() {
  const auto affine = Affine::New();
  affine->SetCenter(point(1, 2, 3));
  affine->Rotate(0, 2, 0.1);
  affine->Shear(0, 1, 0.05);
  affine->Translate(point(1.3, -0.7, 0.4).GetVectorFromOrigin());
  return affine;
}

/// Its domain reaches `margin` voxels past the outer ones. At 0, rounding decides whether ITK bends the
/// first.
inline Spline::Pointer bend(const Image& image, double margin = 1) {
  const auto spline = Spline::New();
  const Geometry geometry = detail::geometry_of<3>(image);
  Spline::PhysicalDimensionsType extent;
  for (int axis = 0; axis < 3; ++axis)
    extent[axis] = geometry.spacing[axis] * (static_cast<double>(geometry.size[axis]) - 1 + 2 * margin);
  spline->SetTransformDomainOrigin(Point(detail::point_at(geometry, {-margin, -margin, -margin}).data()));
  spline->SetTransformDomainDirection(image.GetDirection());
  spline->SetTransformDomainPhysicalDimensions(extent);
  spline->SetTransformDomainMeshSize({{2, 3, 4}});
  Spline::ParametersType parameters(spline->GetNumberOfParameters());
  for (unsigned i = 0; i < parameters.size(); ++i) parameters[i] = 2 * std::sin(0.7 * i);
  spline->SetParametersByValue(parameters);
  return spline;
}

inline Field::Pointer swirl() {
  const auto field = Field::New();
  field->SetDisplacementField(make_image<Field::DisplacementFieldType>([](const Point& at) {
    return point(std::sin(at[1] / 9), std::cos(at[2] / 7), at[0] / 30).GetVectorFromOrigin();
  }));
  return field;
}

/// A transform that voxwarp cannot know.
class Bulge : public Affine {
 public:
  using Pointer = itk::SmartPointer<Bulge>;
  itkNewMacro(Bulge);
  bool IsLinear() const override { return false; }
  TransformCategoryEnum GetTransformCategory() const override {
    return TransformCategoryEnum::UnknownTransformCategory;
  }
  Point TransformPoint(const Point& at) const override {
    return point(at[0] + at[1] * at[1] / 200, at[1], at[2]);
  }
};

/// The first to apply first.
inline Composite::Pointer chain(const std::vector<ItkTransform*>& links) {
  const auto composite = Composite::New();
  for (ItkTransform* link : links) composite->PrependTransform(link);
  return composite;
}

inline Image::Pointer resampled_by_itk(const Image* image, const ItkTransform* transform) {
  const auto filter = itk::ResampleImageFilter<Image, Image>::New();
  filter->SetInput(image);
  filter->SetOutputParametersFromImage(image);
  filter->SetTransform(transform);
  filter->Update();
  return filter->GetOutput();
}

/// Infinite, unless the two have the same grid.
inline double largest_difference(const Image* a, const Image* b) {
  if (a->GetBufferedRegion() != b->GetBufferedRegion() || a->GetBufferedRegion().GetNumberOfPixels() == 0 ||
      a->GetOrigin().EuclideanDistanceTo(b->GetOrigin()) > 1e-9 || a->GetDirection() != b->GetDirection()) {
    return INFINITY;
  }
  double largest = 0;
  for (std::size_t i = 0; i < a->GetBufferedRegion().GetNumberOfPixels(); ++i)
    largest = std::max<double>(largest, std::abs(a->GetBufferPointer()[i] - b->GetBufferPointer()[i]));
  return largest;
}

/// Over points that lie between voxels.
inline double largest_distance(const ItkTransform& theirs, const Transform& ours) {
  double largest = 0;
  for (const Point& at : {point(0, 0, 0), point(-11.1, 7.3, 3.7), point(9.2, -12.9, -14.3)})
    largest = std::max(largest, theirs.TransformPoint(at).EuclideanDistanceTo(
                                    Point(ours.map({at[0], at[1], at[2]}).data())));
  return largest;
}

inline Stage quick(Model model) {
  StageSettings settings;
  settings.model = model;
  settings.measure = Measure::mean_squares;
  settings.levels = 1;
  settings.iterations = 100;
  settings.grid_spacing = 20;
  return Stage(settings);
}

inline std::shared_ptr<int> count_events(itk::Object& object, const itk::EventObject& event) {
  auto count = std::make_shared<int>(0);
  object.AddObserver(event, [count](const itk::EventObject& /*event*/) { ++*count; });
  return count;
}

inline std::string failure_of(itk::ProcessObject& filter) {
  try {
    filter.Update();
  } catch (const itk::ExceptionObject& error) {
    return error.GetDescription();
  }
  return "it succeeded";
}

inline std::vector<std::string> files_in(const std::filesystem::path& folder) {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder))
    names.push_back(entry.path().filename());
  std::sort(names.begin(), names.end());
  return names;
}

}  // namespace voxwarp::testing
