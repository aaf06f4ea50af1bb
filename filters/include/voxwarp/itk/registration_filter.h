#pragma once

#include "voxwarp/itk/detail/registration.h"
#include "voxwarp/itk/transform.h"

namespace voxwarp {

/// Registers a moving image to a fixed one. Its outputs are the moving image on the fixed one's grid, and the
/// transform from fixed points to moving points.
///
/// Images, masks and landmarks are set as in detail/registration.h; the context and the summary are in
/// detail/filter.h. docs/itk.md lists them all.
template <class Fixed, class Moving = Fixed>
class RegistrationFilter : public detail::Registration<Fixed, Moving> {
 public:
  using Self = RegistrationFilter;
  using Superclass = detail::Registration<Fixed, Moving>;
  using Pointer = itk::SmartPointer<Self>;
  using ConstPointer = itk::SmartPointer<const Self>;
  using typename Superclass::DecoratedTransformType;
  using typename Superclass::TransformType;
  itkNewMacro(Self);
  const char* GetNameOfClass() const override { return "RegistrationFilter"; }

  /// At least one is needed.
  void SetStages(std::vector<Stage> stages) {
    const auto same = [](const Stage& a, const Stage& b) { return a.keys() == b.keys(); };
    if (std::equal(stages.begin(), stages.end(), stages_.begin(), stages_.end(), same)) return;
    stages_ = std::move(stages);
    this->Modified();
  }
  const std::vector<Stage>& GetStages() const { return stages_; }

  /// It becomes the start of the result. Null removes it.
  void SetInitialTransform(const TransformType* transform) { this->put_transform(transform); }
  void SetInitialTransform(const Transform& transform) { this->put_transform(transform); }
  void SetInitialTransformInput(const DecoratedTransformType* input) { this->put_transform(input); }

  /// On by default. When it is off, the output image is empty and costs nothing.
  void SetWarpMovingImage(bool on) { this->change(warps_, on); }
  bool GetWarpMovingImage() const { return warps_; }
  itkBooleanMacro(WarpMovingImage);

  /// For the transform input of a later filter, ITK's or voxwarp's.
  DecoratedTransformType* GetTransformOutput() {
    return static_cast<DecoratedTransformType*>(this->itk::ProcessObject::GetOutput(1));
  }
  /// Null until there has been a run. Each run makes a new one, so an earlier one may be kept.
  const TransformType* GetTransform() const {
    return static_cast<const DecoratedTransformType*>(this->itk::ProcessObject::GetOutput(1))->Get();
  }
  /// The same transform as voxwarp holds it, which is never sampled, and can be inverted and saved.
  const Transform& GetResult() const {
    if (!result_) itkExceptionMacro(<< "there is no result yet; call Update()");
    return *result_;
  }

  using Superclass::MakeOutput;
  itk::DataObject::Pointer MakeOutput(itk::ProcessObject::DataObjectPointerArraySizeType index) override {
    if (index == 1) return DecoratedTransformType::New().GetPointer();
    return Superclass::MakeOutput(index);
  }

 protected:
  RegistrationFilter() { this->SetNthOutput(1, DecoratedTransformType::New()); }

  void PrintSelf(std::ostream& out, itk::Indent indent) const override {
    Superclass::PrintSelf(out, indent);
    out << indent << "Stages:";
    for (const Stage& stage : stages_) out << ' ' << detail::word_of(stage.keys(), "Transform");
    out << '\n' << indent << "WarpMovingImage: " << warps_ << '\n';
  }

 private:
  bool warps() const override { return warps_; }

  void run() override {
    result_.reset();
    if (stages_.empty()) throw InputError("there are no stages; call SetStages");
    const Transform result = this->align(stages_, this->align_settings());
    GetTransformOutput()->Set(
        detail::to_itk<Fixed::ImageDimension>(result, this->fixed_geometry(), this->context()));
    result_ = result;
  }

  std::vector<Stage> stages_;
  bool warps_ = true;
  std::optional<Transform> result_;
};

}  // namespace voxwarp
