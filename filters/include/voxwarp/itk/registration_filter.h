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

  /// Each of these three replaces the others. Without any, the filter runs the deformable preset.
  void SetStages(std::vector<Stage> stages) {
    const auto same = [](const Stage& a, const Stage& b) { return a.keys() == b.keys(); };
    if (steps_.size() == stages_.size() &&
        std::equal(stages.begin(), stages.end(), stages_.begin(), stages_.end(), same))
      return;
    SetSteps(std::vector<Step>(stages.begin(), stages.end()));
  }
  void SetPreset(const PresetSettings& preset) { SetSteps({preset}); }
  void SetSteps(std::vector<Step> steps) {
    steps_ = std::move(steps);
    stages_.clear();
    for (const Step& step : steps_) {
      if (const auto* stage = std::get_if<Stage>(&step)) stages_.push_back(*stage);
    }
    this->Modified();
  }
  const std::vector<Stage>& GetStages() const { return stages_; }
  const std::vector<Step>& GetSteps() const { return steps_; }

  /// Landmarks and labels that measure the result, in GetSummary(). Views must outlive the run.
  void SetScoreInputs(ScoreInputs scores) {
    scores_ = std::move(scores);
    this->Modified();
  }
  /// Off by default. When it is on, GetJobResult() has a report.
  void SetDrawReport(bool on) { this->change(draws_report_, on); }
  bool GetDrawReport() const { return draws_report_; }
  itkBooleanMacro(DrawReport);
  /// Brings the inputs up to date, and plans the run without making it.
  DryRun GetDryRun() {
    for (const auto& input : this->GetInputs()) {
      if (input) input->Update();
    }
    return detail::with_itk_errors(GetNameOfClass(), [&] { return this->context().dry_run(job()); });
  }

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
    const Result& result = GetJobResult();
    return *detail::with_itk_errors(GetNameOfClass(), [&] { return &result.transform(); });
  }
  /// The whole result: the transforms of a series' frames, the report, and a way to save the run.
  const Result& GetJobResult() const {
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

  Job job() {
    Job made = this->job_of_inputs();
    made.steps = steps_;
    made.scores = scores_;
    made.report = draws_report_;
    return made;
  }

  void run() override {
    result_.reset();
    Result result = this->align(job());
    const Transform& first = result.transforms.front();
    GetTransformOutput()->Set(nullptr);
    if (first.dimension() == Fixed::ImageDimension)
      GetTransformOutput()->Set(
          detail::to_itk<Fixed::ImageDimension>(first, this->fixed_geometry(), this->context()));
    result_ = std::move(result);
  }

  std::vector<Step> steps_;
  std::vector<Stage> stages_;  ///< Those among the steps.
  ScoreInputs scores_;
  bool warps_ = true, draws_report_ = false;
  std::optional<Result> result_;
};

}  // namespace voxwarp
