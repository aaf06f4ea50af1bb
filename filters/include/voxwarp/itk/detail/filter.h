// What all four filters share: a context, a transform input, progress, errors and the warp itself.
#pragma once

#include <itkDataObjectDecorator.h>
#include <itkImageSource.h>

#include "voxwarp/context.h"
#include "voxwarp/itk/detail/errors.h"
#include "voxwarp/itk/detail/from_itk.h"

namespace voxwarp::detail {

template <class Image>
class Filter : public itk::ImageSource<Image> {
 public:
  static constexpr unsigned ImageDimension = Image::ImageDimension;
  using TransformType = itk::Transform<double, ImageDimension, ImageDimension>;
  using DecoratedTransformType = itk::DataObjectDecorator<TransformType>;

  /// Chooses the device and threads, and shares what a context keeps with other filters. Without one, the
  /// filter keeps its own, with no more threads than ITK allows it.
  void SetContext(std::shared_ptr<Context> context) {
    if (context == given_context_) return;
    given_context_ = std::move(context);
    own_context_.reset();
    this->Modified();
  }
  const std::shared_ptr<Context>& GetContext() const { return given_context_; }

  /// Of the last run.
  const RunSummary& GetSummary() const { return summary_; }

  itk::ModifiedTimeType GetMTime() const override {
    const itk::ModifiedTimeType own = itk::ImageSource<Image>::GetMTime();
    // A transform that a filter makes is that filter's to keep up to date.
    const TransformType* transform = itk_transform();
    return transform && !transform_input()->GetSource() ? std::max(own, last_change(*transform)) : own;
  }

 protected:
  /// The filter's work. It may throw voxwarp's errors.
  virtual void run() = 0;

  void GenerateData() final {
    summary_ = {};
    try {
      with_itk_errors(this->GetNameOfClass(), [&] { run(); });
    } catch (...) {
      // Else the pipeline could take a half-written buffer for a result.
      for (const auto& output : this->GetOutputs()) {
        if (output) output->ReleaseData();
      }
      throw;
    }
    this->UpdateProgress(1);
  }

  virtual int thread_limit() const {
    return static_cast<int>(
        std::min(this->GetNumberOfWorkUnits(), this->GetMultiThreader()->GetMaximumNumberOfThreads()));
  }

  Context& context() const {
    if (given_context_) return *given_context_;
    ContextSettings settings;
    settings.threads = thread_limit();
    if (!own_context_ || own_threads_ != settings.threads) own_context_.emplace(settings);
    own_threads_ = settings.threads;
    return *own_context_;
  }

  /// Reports a call as the part of the filter's progress between two fractions.
  ProgressCallback progress(double from, double to) {
    return [this, from, to](double fraction, const std::string& /*operation*/) {
      this->UpdateProgress(static_cast<float>(from + (to - from) * fraction));
      return !this->GetAbortGenerateData();
    };
  }

  void add_to_summary(const RunSummary& call) {
    const auto append = [](auto& list, const auto& more) {
      list.insert(list.end(), more.begin(), more.end());
    };
    if (call.verdict) {  // A registration comes first, and has the most to say.
      summary_ = call;
      return;
    }
    if (summary_.device.empty()) summary_.device = call.device;
    append(summary_.fallbacks, call.fallbacks);
    append(summary_.warnings, call.warnings);
    append(summary_.files, call.files);
    if (call.inverse_residual) summary_.inverse_residual = call.inverse_residual;
    summary_.seconds += call.seconds;
  }
  void warn(const std::string& warning) { summary_.warnings.push_back(warning); }

  /// Fills the output's requested region.
  void warp(const Transform& transform, const ImageView& moving, const WarpSettings& settings,
            const ProgressCallback& callback) {
    add_to_summary(context().warp(transform, moving, target_in(*this->GetOutput()), settings, callback));
  }

  /// Leaves an output with no voxels, which the pipeline then does not ask for again.
  static void leave_empty(itk::ImageBase<ImageDimension>& output) {
    output.Initialize();
    output.SetRegions(itk::ImageRegion<ImageDimension>());
  }

  // A filter has one transform, in one of three forms; each replaces the others.
  void put_transform(const DecoratedTransformType* input) {
    if (native_transform_) this->Modified();
    native_transform_.reset();
    if (input != transform_input())
      this->itk::ProcessObject::SetInput(kTransformInput, const_cast<DecoratedTransformType*>(input));
  }
  void put_transform(const TransformType* transform) {
    if (transform && transform == itk_transform() && !transform_input()->GetSource()) return;
    typename DecoratedTransformType::Pointer input;
    if (transform) (input = DecoratedTransformType::New())->Set(transform);
    put_transform(input.GetPointer());
  }
  void put_transform(const Transform& transform) {
    drop_transform();
    native_transform_ = transform;
    this->Modified();
  }
  void drop_transform() { put_transform(static_cast<const DecoratedTransformType*>(nullptr)); }

  const TransformType* itk_transform() const {
    return transform_input() ? transform_input()->Get() : nullptr;
  }
  const std::optional<Transform>& native_transform() const { return native_transform_; }
  /// Whichever was set, for use on `domain`.
  std::optional<Transform> transform_on(const Geometry& domain) const {
    return itk_transform() ? detail::from_itk(*itk_transform(), domain) : native_transform_;
  }

  /// Null if the input is absent.
  template <class Data>
  const Data* input_as(const std::string& name) const {
    const itk::DataObject* input = this->itk::ProcessObject::GetInput(name);
    const auto* data = dynamic_cast<const Data*>(input);
    if (input && !data)
      throw itk::ExceptionObject(__FILE__, __LINE__, name + " has the wrong type", this->GetNameOfClass());
    return data;
  }
  void put_input(const std::string& name, const itk::DataObject* input) {
    if (input != this->itk::ProcessObject::GetInput(name))
      this->itk::ProcessObject::SetInput(name, const_cast<itk::DataObject*>(input));
  }

  template <class Member, class Value>
  void change(Member& member, const Value& value) {
    if (member == value) return;
    member = value;
    this->Modified();
  }

 private:
  static constexpr const char* kTransformInput = "Transform";
  const DecoratedTransformType* transform_input() const {
    return input_as<DecoratedTransformType>(kTransformInput);
  }

  std::shared_ptr<Context> given_context_;
  mutable std::optional<Context> own_context_;
  mutable int own_threads_ = 0;
  std::optional<Transform> native_transform_;
  RunSummary summary_;
};

}  // namespace voxwarp::detail
