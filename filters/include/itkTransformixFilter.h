// voxwarp's resampler under transformix's names. docs/itk.md lists the differences.
#pragma once

#include <itkMesh.h>

#include "voxwarp/itk/detail/elastix_filter.h"
#include "voxwarp/itk/detail/transform_objects.h"

namespace itk {

/// Applies a transform to an image, points or a mesh, and samples it. The last map gives the output's grid.
template <class TImage>
class TransformixFilter : public voxwarp::detail::ElastixFilter<voxwarp::detail::Filter<TImage>> {
  using Base = voxwarp::detail::ElastixFilter<voxwarp::detail::Filter<TImage>>;
  static constexpr unsigned kDimension = TImage::ImageDimension;

 public:
  using Self = TransformixFilter;
  using Superclass = ImageSource<TImage>;
  using Pointer = SmartPointer<Self>;
  using ConstPointer = SmartPointer<const Self>;
  static constexpr unsigned MovingImageDimension = kDimension;
  using InputImageType = TImage;
  using OutputDeformationFieldType = Image<Vector<float, kDimension>, kDimension>;
  using SpatialJacobianDeterminantImageType = Image<float, kDimension>;
  using SpatialJacobianMatrixImageType = Image<Matrix<float, kDimension, kDimension>, kDimension>;
  using MeshType = Mesh<typename TImage::PixelType, kDimension>;
  using typename Base::TransformType;
  itkNewMacro(Self);
  const char* GetNameOfClass() const override { return "TransformixFilter"; }

  void SetMovingImage(const TImage* image) { this->put_input("MovingImage", image); }
  const TImage* GetMovingImage() const { return this->template input_as<TImage>("MovingImage"); }
  void RemoveMovingImage() { SetMovingImage(nullptr); }
  using Base::GetInput;
  using Base::SetInput;
  void SetInput(const TImage* image) { SetMovingImage(image); }
  const TImage* GetInput() const { return GetMovingImage(); }

  // An object and a file replace each other.
  void SetTransformParameterObject(const elx::ParameterObject* object) {
    this->put_input(kMapsInput, object);
    this->change(file_, "");
  }
  const elx::ParameterObject* GetTransformParameterObject() const {
    return this->template input_as<elx::ParameterObject>(kMapsInput);
  }
  elx::ParameterObject* GetTransformParameterObject() {
    return const_cast<elx::ParameterObject*>(std::as_const(*this).GetTransformParameterObject());
  }
  void SetTransformParameterFileName(const std::string& file) {
    if (file == file_) return;
    // As in elastix, an empty object stands in for the maps, which are read when the filter runs.
    if (!file.empty()) this->put_input(kMapsInput, elx::ParameterObject::New());
    this->change(file_, file);
  }
  std::string GetTransformParameterFileName() const { return file_; }

  /// Takes the place of the maps' transform. They still give the grid, the interpolator and the default
  /// value.
  void SetTransform(const TransformBase* transform) {
    const auto* typed = dynamic_cast<const TransformType*>(transform);
    if (transform && !typed)
      itkExceptionMacro(<< "the transform must be " << kDimension << "D, as the image is");
    this->put_transform(typed);
  }
  void SetExternalTransform(const TransformType* transform) { this->put_transform(transform); }
  void SetCombinationTransform(const TransformType* transform) { this->put_transform(transform); }
  const TransformType* GetTransform() const { return this->itk_transform(); }
  const TransformType* GetExternalTransform() const { return this->itk_transform(); }
  const TransformType* GetCombinationTransform() const { return this->itk_transform(); }

  void SetComputeDeformationField(bool on) { this->change(makes_field_, on); }
  bool GetComputeDeformationField() const { return makes_field_; }
  itkBooleanMacro(ComputeDeformationField);
  // These two go to files in the output directory.
  void SetComputeSpatialJacobian(bool on) { this->change(makes_jacobian_, on); }
  bool GetComputeSpatialJacobian() const { return makes_jacobian_; }
  itkBooleanMacro(ComputeSpatialJacobian);
  void SetComputeDeterminantOfSpatialJacobian(bool on) { this->change(makes_determinant_, on); }
  bool GetComputeDeterminantOfSpatialJacobian() const { return makes_determinant_; }
  itkBooleanMacro(ComputeDeterminantOfSpatialJacobian);

  OutputDeformationFieldType* GetOutputDeformationField() {
    return static_cast<OutputDeformationFieldType*>(this->GetOutput(1));
  }
  const OutputDeformationFieldType* GetOutputDeformationField() const {
    return static_cast<const OutputDeformationFieldType*>(this->GetOutput(1));
  }

  void SetInputMesh(const MeshType* mesh) { this->change(input_mesh_, mesh); }
  const MeshType* GetInputMesh() const { return input_mesh_; }
  /// It has points of its own, and shares the input's cells and data.
  const MeshType* GetOutputMesh() const { return output_mesh_; }

  // Both need an Update() first.
  SmartPointer<SpatialJacobianDeterminantImageType> ComputeSpatialJacobianDeterminantImage() const {
    return sampled<SpatialJacobianDeterminantImageType>(voxwarp::Quantity::determinant);
  }
  SmartPointer<SpatialJacobianMatrixImageType> ComputeSpatialJacobianMatrixImage() const {
    return sampled<SpatialJacobianMatrixImageType>(voxwarp::Quantity::jacobian);
  }

  ModifiedTimeType GetMTime() const override {
    return std::max(Base::GetMTime(), input_mesh_ ? input_mesh_->GetMTime() : 0);
  }

  using Base::MakeOutput;
  DataObject::Pointer MakeOutput(ProcessObject::DataObjectPointerArraySizeType index) override {
    if (index == 1) return OutputDeformationFieldType::New().GetPointer();
    return Base::MakeOutput(index);
  }

 protected:
  TransformixFilter() {
    this->SetPrimaryInputName("MovingImage");
    this->RemoveRequiredInputName("MovingImage");
    this->AddOptionalInputName(kMapsInput, 1);
    this->SetNthOutput(1, OutputDeformationFieldType::New());
  }

  void GenerateOutputInformation() override {
    // The grid is among a registration's results, so one that feeds this filter must run now.
    if (GetTransformParameterObject()) elx::ParameterObject::Pointer(GetTransformParameterObject())->Update();
    voxwarp::detail::with_itk_errors(GetNameOfClass(), [&] { read_grid(); });
    this->GetOutput()->CopyInformation(grid_);
    GetOutputDeformationField()->CopyInformation(grid_);
    if (!has_image()) this->leave_empty(*this->GetOutput());
    if (!makes_field_) this->leave_empty(*GetOutputDeformationField());
  }
  void EnlargeOutputRequestedRegion(DataObject* /*output*/) override {
    this->GetOutput()->SetRequestedRegionToLargestPossibleRegion();
    GetOutputDeformationField()->SetRequestedRegionToLargestPossibleRegion();
  }
  void GenerateOutputRequestedRegion(DataObject* /*output*/) override {}

 private:
  static constexpr const char* kMapsInput = "TransformParameterObject";

  const char* default_log_name() const override { return "transformix.log"; }

  /// Programs for older versions of elastix pass an empty image to mean none.
  bool has_image() const {
    return GetMovingImage() && GetMovingImage()->GetLargestPossibleRegion().GetNumberOfPixels() > 0;
  }

  void read_grid() {
    using namespace voxwarp::detail;
    transform_.reset();
    if (file_.empty() && !GetTransformParameterObject())
      throw voxwarp::InputError("call SetTransformParameterObject or SetTransformParameterFileName");
    keys_ = identity_with(
        file_.empty() ? last_map(*GetTransformParameterObject()) : voxwarp::Stage::read(file_).keys(),
        kDimension);
    const std::optional<voxwarp::Geometry> geometry = voxwarp::Transform::from_maps({keys_}).geometry();
    grid_ = ImageBase<kDimension>::New();
    if (geometry) {
      const std::vector<double> index = numbers_of(keys_, "Index");
      Index<kDimension> start{};
      for (unsigned axis = 0; axis < kDimension && axis < index.size(); ++axis)
        start[axis] = std::lround(index[axis]);
      set_geometry<kDimension>(*grid_, *geometry, start);
    } else if (has_image() || makes_field_ || makes_jacobian_ || makes_determinant_) {
      throw voxwarp::InputError(
          "the last map has no output grid; give it Size, Spacing, Origin and Direction");
    }
  }

  voxwarp::Transform read_transform() const {
    using namespace voxwarp::detail;
    if (const auto given = this->transform_on(geometry_of(*grid_))) return with_settings(*given, keys_);
    return file_.empty() ? transform_in(*GetTransformParameterObject(), kDimension)
                         : voxwarp::Transform::load(file_);
  }

  void run_logged() override {
    using namespace voxwarp::detail;
    const std::string points = this->GetFixedPointSetFileName();
    if (this->folder().empty() && !points.empty())
      throw voxwarp::InputError("mapped points go to outputpoints.txt; call SetOutputDirectory");
    if (this->folder().empty() && (makes_jacobian_ || makes_determinant_))
      this->warn("no Jacobian is written, since there is no output directory");
    transform_ = read_transform();
    if (transform_->dimension() != kDimension)
      throw voxwarp::InputError("the transform and the image differ in dimension");

    const double share = !makes_field_ ? 1 : has_image() ? 0.5 : 0;
    if (has_image()) this->warp(*transform_, view_of(*GetMovingImage()), {}, this->progress(0, share));
    if (makes_field_) {
      this->add_to_summary(this->context().sample(*transform_, voxwarp::Quantity::displacement,
                                                  target_in(*GetOutputDeformationField()),
                                                  this->progress(share, 1)));
    }
    output_mesh_ = input_mesh_ ? mapped_mesh() : nullptr;
    if (!this->folder().empty() && (makes_field_ || makes_determinant_ || makes_jacobian_ || !points.empty()))
      write_files(points);
  }

  void write_files(const std::string& points) {
    using namespace voxwarp::detail;
    voxwarp::TransformJob job;
    job.transforms = {{*transform_}};
    if (!points.empty()) job.points = this->points_on(points, *grid_);
    if (has_image())
      job.moving_geometry =
          geometry_of(*GetMovingImage(), ImageRegion<kDimension>(Size<kDimension>::Filled(1)));
    job.displacement = makes_field_;
    job.determinant = makes_determinant_;
    job.jacobian = makes_jacobian_;
    job.folder = this->folder();
    job.dialect = voxwarp::Dialect::elastix;
    this->add_to_summary(this->context().run(job).summary);
  }

  template <class Result>
  SmartPointer<Result> sampled(voxwarp::Quantity quantity) const {
    if (!transform_) itkExceptionMacro(<< "there is no transform yet; call Update()");
    const auto image = Result::New();
    image->CopyInformation(grid_);
    image->SetRequestedRegionToLargestPossibleRegion();
    voxwarp::detail::with_itk_errors(GetNameOfClass(), [&] {
      this->context().sample(*transform_, quantity, voxwarp::detail::target_in(*image));
    });
    return image;
  }

  SmartPointer<MeshType> mapped_mesh() const {
    const auto mesh = MeshType::New();
    mesh->Graft(input_mesh_);
    if (!input_mesh_->GetPoints()) return mesh;
    const auto points = MeshType::PointsContainer::New();
    auto& moved = points->CastToSTLContainer() = input_mesh_->GetPoints()->CastToSTLConstContainer();
    std::vector<voxwarp::Coordinates> list(moved.size());
    for (std::size_t i = 0; i < list.size(); ++i) std::copy_n(moved[i].data(), kDimension, list[i].begin());
    list = transform_->map(list);
    for (std::size_t i = 0; i < list.size(); ++i) {
      for (unsigned axis = 0; axis < kDimension; ++axis) moved[i][axis] = static_cast<float>(list[i][axis]);
    }
    mesh->SetPoints(points);
    return mesh;
  }

  std::string file_;
  bool makes_field_ = false, makes_jacobian_ = false, makes_determinant_ = false;
  SmartPointer<const MeshType> input_mesh_;
  SmartPointer<MeshType> output_mesh_;
  voxwarp::ParameterMap keys_;  ///< The last map's grid and result settings.
  SmartPointer<ImageBase<kDimension>> grid_;
  std::optional<voxwarp::Transform> transform_;
};

}  // namespace itk
