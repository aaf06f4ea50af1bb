// voxwarp's registration filter under elastix's names. docs/itk.md lists the differences.
#pragma once

#include "voxwarp/itk/detail/elastix_filter.h"
#include "voxwarp/itk/detail/registration.h"
#include "voxwarp/itk/detail/to_itk.h"
#include "voxwarp/itk/detail/transform_objects.h"

namespace itk {

/// Its outputs are the moving image on the fixed one's grid, and the transform's parameter object.
template <class Fixed, class Moving>
class ElastixRegistrationMethod
    : public voxwarp::detail::ElastixFilter<voxwarp::detail::Registration<Fixed, Moving>> {
  using Base = voxwarp::detail::ElastixFilter<voxwarp::detail::Registration<Fixed, Moving>>;
  static constexpr unsigned kDimension = Fixed::ImageDimension;

 public:
  using Self = ElastixRegistrationMethod;
  using Superclass = ImageSource<Fixed>;
  using Pointer = SmartPointer<Self>;
  using ConstPointer = SmartPointer<const Self>;
  using ResultImageType = Fixed;
  using typename Base::TransformType;
  template <class Coordinate = double>
  using PointContainerType = typename Base::template PointsOf<Coordinate>;
  itkNewMacro(Self);
  const char* GetNameOfClass() const override { return "ElastixRegistrationMethod"; }

  using Base::GetInput;
  using Base::SetInput;
  void SetInput(const Fixed* image) { this->SetFixedImage(image); }
  const Fixed* GetInput() const { return this->GetFixedImage(); }

  /// Default: translation, affine and bspline.
  void SetParameterObject(const elx::ParameterObject* stages) { this->put_input("ParameterObject", stages); }
  const elx::ParameterObject* GetParameterObject() const {
    return this->template input_as<elx::ParameterObject>("ParameterObject");
  }
  elx::ParameterObject* GetParameterObject() {
    return const_cast<elx::ParameterObject*>(std::as_const(*this).GetParameterObject());
  }

  // Each way to give an initial transform replaces the others.
  void SetInitialTransform(const TransformType* transform) { set_initial(transform, nullptr, ""); }
  const TransformType* GetInitialTransform() const { return is_external_ ? nullptr : this->itk_transform(); }
  void SetExternalInitialTransform(const TransformType* transform) {
    SetInitialTransform(transform);
    is_external_ = true;
  }
  TransformType* GetExternalInitialTransform() const {
    return is_external_ ? const_cast<TransformType*>(this->itk_transform()) : nullptr;
  }
  void SetInitialTransformParameterObject(const elx::ParameterObject* object) {
    set_initial(nullptr, object, "");
  }
  void SetInitialTransformParameterFileName(const std::string& file) { set_initial(nullptr, nullptr, file); }
  std::string GetInitialTransformParameterFileName() const { return initial_file_; }
  void RemoveInitialTransformParameterFileName() { SetInitialTransformParameterFileName(""); }

  void SetMovingPointSetFileName(const std::string& file) { this->change(moving_point_file_, file); }
  std::string GetMovingPointSetFileName() const { return moving_point_file_; }
  void RemoveMovingPointSetFileName() { SetMovingPointSetFileName(""); }

  /// 0 leaves it to ITK.
  void SetNumberOfThreads(int threads) { this->change(threads_, threads); }
  int GetNumberOfThreads() const { return threads_; }

  /// A later run makes a new object, so this one may be kept.
  elx::ParameterObject* GetTransformParameterObject() {
    return static_cast<elx::ParameterObject*>(this->GetOutput(1));
  }
  const elx::ParameterObject* GetTransformParameterObject() const {
    return static_cast<const elx::ParameterObject*>(this->GetOutput(1));
  }

  /// An itk::CompositeTransform; null until there has been a run.
  TransformType* GetCombinationTransform() const { return combination(); }
  unsigned GetNumberOfTransforms() const {
    return result_ ? static_cast<unsigned>(combination()->GetNumberOfTransforms()) : 0;
  }
  /// 0 is that of the last stage.
  TransformType* GetNthTransform(unsigned n) const {
    if (n >= GetNumberOfTransforms())
      itkExceptionMacro(<< "there is no transform " << n << " among " << GetNumberOfTransforms());
    return combination()->GetNthTransformModifiablePointer(n);
  }
  /// A copy, since these transforms are ITK's own already.
  static SmartPointer<TransformType> ConvertToItkTransform(const TransformType& transform) {
    return transform.Clone();
  }

  ModifiedTimeType GetMTime() const override {
    return std::max(Base::GetMTime(), initial_object_ ? initial_object_->GetMTime() : 0);
  }

  using Base::MakeOutput;
  DataObject::Pointer MakeOutput(ProcessObject::DataObjectPointerArraySizeType index) override {
    if (index == 1) return elx::ParameterObject::New().GetPointer();
    return Base::MakeOutput(index);
  }

 protected:
  ElastixRegistrationMethod() {
    this->AddRequiredInputName("ParameterObject", 2);
    this->SetNthOutput(1, elx::ParameterObject::New());
    const auto stages = elx::ParameterObject::New();
    for (const char* name : {"translation", "affine", "bspline"})
      stages->AddParameterMap(elx::ParameterObject::GetDefaultParameterMap(name));
    SetParameterObject(stages);
  }

 private:
  using Maps = std::vector<voxwarp::ParameterMap>;

  const char* default_log_name() const override { return "elastix.log"; }
  int thread_limit() const override { return threads_ > 0 ? threads_ : Base::thread_limit(); }
  bool warps() const override {
    const Maps& stages = GetParameterObject()->GetParameterMaps();
    return stages.empty() || voxwarp::detail::flag_of(stages.back(), "WriteResultImage", true);
  }

  void set_initial(const TransformType* transform, const elx::ParameterObject* object,
                   const std::string& file) {
    this->put_transform(transform);
    is_external_ = false;
    this->change(initial_object_, object);
    this->change(initial_file_, file);
  }

  CompositeTransform<double, kDimension>* combination() const {
    if (result_ && !combination_) {
      combination_ = voxwarp::detail::with_itk_errors(GetNameOfClass(), [&] {
        return voxwarp::detail::to_composite<kDimension>(*result_, voxwarp::detail::maps_of(*result_),
                                                         domain_, this->context());
      });
    }
    return combination_;
  }

  void run_logged() override {
    using namespace voxwarp::detail;
    result_.reset();
    combination_ = nullptr;
    const Maps& stages = GetParameterObject()->GetParameterMaps();
    if (stages.empty()) throw voxwarp::InputError("the parameter object has no map");
    const voxwarp::Result done = this->align(job_of(stages));
    const voxwarp::Transform& result = done.transform();
    Maps maps = maps_of(result);
    // An initial field has keys only now that a file holds it.
    if (maps.empty() && !this->folder().empty() &&
        flag_of(stages.back(), "WriteFinalTransformParameters", true))
      maps = maps_of(voxwarp::Transform::load(this->folder() / last_transform_file(done)));
    const auto object = GetTransformParameterObject()->GetNumberOfParameterMaps() == 0
                            ? elx::ParameterObject::Pointer(GetTransformParameterObject())
                            : elx::ParameterObject::New();
    if (maps.empty()) {
      maps = {identity_with(stages.back(), kDimension)};
      maps[0].erase("TransformParameters");
      maps[0]["Transform"] = {HeldTransform::kName};
      HeldTransform::put(*object, result);
    }
    for (voxwarp::ParameterMap& map : maps) put_fixed_grid(map);
    object->SetParameterMaps(maps);
    this->SetNthOutput(1, object);
    domain_ = this->fixed_geometry();
    result_ = result;
  }

  voxwarp::Job job_of(const Maps& stages) {
    using namespace voxwarp::detail;
    voxwarp::Job job = this->job_of_inputs();
    for (voxwarp::ParameterMap keys : stages) {
      if (word_of(keys, "Transform").find("Stack") != std::string::npos)
        throw voxwarp::InputError(
            "this filter takes pairs of images; voxwarp::RegistrationFilter takes a series");
      put_dimension(keys, kDimension);
      keys["ResultImagePixelType"] = {pixel_type_name<typename Fixed::PixelType>()};
      // elastix's library writes the image of the last stage alone.
      if (job.steps.size() + 1 < stages.size()) keys["WriteResultImage"] = {"false"};
      job.steps.emplace_back(voxwarp::Stage(std::move(keys)));
    }
    if (initial_object_) job.initial = transform_in(*initial_object_, kDimension);
    if (!initial_file_.empty()) job.initial = voxwarp::Transform::load(initial_file_);
    if (!this->GetFixedPointSetFileName().empty())
      job.fixed_points = this->points_on(this->GetFixedPointSetFileName(), *this->GetFixedImage());
    if (!moving_point_file_.empty())
      job.moving_points = this->points_on(moving_point_file_, *this->GetMovingImage());
    job.start_index = this->points_on("", *this->GetFixedImage()).start_index;
    job.folder = this->folder();
    job.dialect = voxwarp::Dialect::elastix;
    return job;
  }

  static std::string last_transform_file(const voxwarp::Result& result) {
    const std::vector<std::string>& files = result.summary.files;
    return *std::find_if(files.rbegin(), files.rend(),
                         [](const std::string& name) { return name.rfind("TransformParameters.", 0) == 0; });
  }

  /// With the fixed image's own start index, which a voxwarp::Geometry folds into its origin.
  void put_fixed_grid(voxwarp::ParameterMap& map) const {
    if (!voxwarp::detail::flag_of(map, "UseDirectionCosines", true)) return;
    voxwarp::detail::put_grid(map, "", this->fixed_geometry());
    const Fixed& fixed = *this->GetFixedImage();
    for (unsigned axis = 0; axis < kDimension; ++axis) {
      map["Index"][axis] = std::to_string(fixed.GetLargestPossibleRegion().GetIndex(axis));
      map["Origin"][axis] = voxwarp::detail::decimal(fixed.GetOrigin()[axis]);
    }
  }

  elx::ParameterObject::ConstPointer initial_object_;
  std::string initial_file_, moving_point_file_;
  bool is_external_ = false;
  int threads_ = 0;
  std::optional<voxwarp::Transform> result_;
  voxwarp::Geometry domain_;
  mutable typename CompositeTransform<double, kDimension>::Pointer combination_;  ///< Made on first use.
};

}  // namespace itk
