#pragma once

#include "voxwarp/itk/detail/filter.h"

namespace voxwarp {

/// Gives each output voxel x the input's value at T(x). It makes only the requested region, so it streams,
/// but it needs the whole input.
///
/// The context and the summary are in detail/filter.h. docs/itk.md lists them all.
template <class In, class Out = In>
class ResampleFilter : public detail::Filter<Out> {
 public:
  static_assert(In::ImageDimension == Out::ImageDimension, "the two images must have one dimension");
  static_assert(std::is_arithmetic_v<typename In::PixelType> && std::is_arithmetic_v<typename Out::PixelType>,
                "the resampler takes scalar pixels");

  using Self = ResampleFilter;
  using Superclass = detail::Filter<Out>;
  using Pointer = itk::SmartPointer<Self>;
  using ConstPointer = itk::SmartPointer<const Self>;
  using InputImageType = In;
  using ReferenceImageType = itk::ImageBase<Out::ImageDimension>;
  using typename Superclass::DecoratedTransformType;
  using typename Superclass::TransformType;
  itkNewMacro(Self);
  const char* GetNameOfClass() const override { return "ResampleFilter"; }

  void SetInput(const In* image) { this->put_input("Primary", image); }
  const In* GetInput() const { return this->template input_as<In>("Primary"); }

  /// From output points to input points. Default, or null: the identity.
  void SetTransform(const TransformType* transform) { this->put_transform(transform); }
  void SetTransform(const Transform& transform) { this->put_transform(transform); }
  void SetTransformInput(const DecoratedTransformType* input) { this->put_transform(input); }

  /// The output takes its grid; it needs no pixels. Default: Transform::geometry(), or else the input's.
  void SetReferenceImage(const ReferenceImageType* image) { this->put_input("ReferenceImage", image); }
  const ReferenceImageType* GetReferenceImage() const {
    return this->template input_as<ReferenceImageType>("ReferenceImage");
  }

  /// Default: that of a voxwarp::Transform's last stage, or else cubic.
  void SetInterpolator(Interpolator interpolator) { this->change(settings_.interpolator, interpolator); }
  /// For voxels that fall off the input. Default: that of a voxwarp::Transform's last stage, or else 0.
  void SetDefaultPixelValue(double value) { this->change(settings_.outside, value); }

 protected:
  ResampleFilter() { this->SetNumberOfRequiredInputs(1); }

  /// ITK calls this once after any change, and not between the pieces of a stream.
  void GenerateOutputInformation() override {
    view_.forget();
    transform_.reset();
    const std::optional<Transform>& native = this->native_transform();
    if (native && native->dimension() != Out::ImageDimension)
      itkExceptionMacro(<< "the transform is " << native->dimension() << "D, and the image is not");
    if (GetReferenceImage()) return this->GetOutput()->CopyInformation(GetReferenceImage());
    if (!native || !native->geometry()) return this->GetOutput()->CopyInformation(GetInput());
    detail::set_geometry<Out::ImageDimension>(*this->GetOutput(), *native->geometry());
  }

  /// The reference image keeps the region that others ask of it.
  void GenerateInputRequestedRegion() override {
    const_cast<In*>(GetInput())->SetRequestedRegionToLargestPossibleRegion();
  }

 private:
  using itk::ProcessObject::SetInput;

  void run() override {
    constexpr unsigned kDimension = Out::ImageDimension;
    if (!transform_) transform_ = this->transform_on(detail::geometry_of<kDimension>(*this->GetOutput()));
    if (!transform_) transform_ = Transform::affine(kDimension, Geometry().direction, {});
    this->warp(*transform_, view_.of(*GetInput()), settings_, this->progress(0, 1));
  }

  WarpSettings settings_;
  // Kept from piece to piece, so that the transform is converted and the image prefiltered once.
  std::optional<Transform> transform_;
  detail::KeptView view_;
};

}  // namespace voxwarp
