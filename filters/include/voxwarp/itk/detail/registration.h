// The images, masks and landmarks of a registration filter, and the registration itself.
#pragma once

#include <itkVectorContainer.h>

#include "voxwarp/itk/detail/filter.h"

namespace voxwarp::detail {

template <class Fixed, class Moving>
class Registration : public Filter<Fixed> {
 public:
  static constexpr unsigned FixedImageDimension = Fixed::ImageDimension;
  static constexpr unsigned MovingImageDimension = Moving::ImageDimension;
  static_assert(FixedImageDimension == MovingImageDimension, "the two images must have one dimension");
  static_assert(std::is_arithmetic_v<typename Fixed::PixelType> &&
                    std::is_arithmetic_v<typename Moving::PixelType>,
                "a registration takes scalar pixels");

  using FixedImageType = Fixed;
  using MovingImageType = Moving;
  using FixedMaskType = itk::Image<unsigned char, FixedImageDimension>;
  using MovingMaskType = FixedMaskType;
  template <class Coordinate>
  using PointsOf = itk::VectorContainer<itk::IdentifierType, itk::Point<Coordinate, FixedImageDimension>>;
  using PointContainerType = PointsOf<double>;

  // Set leaves one image of its kind, and Add appends one for a stage's next metric. A metric without an
  // image or mask of its own takes the first.
  void SetFixedImage(const Fixed* image) { set("FixedImage", image); }
  void AddFixedImage(const Fixed* image) { add("FixedImage", image); }
  const Fixed* GetFixedImage(unsigned index = 0) const { return get<Fixed>("FixedImage", index); }
  unsigned GetNumberOfFixedImages() const { return count("FixedImage"); }

  void SetMovingImage(const Moving* image) { set("MovingImage", image); }
  void AddMovingImage(const Moving* image) { add("MovingImage", image); }
  const Moving* GetMovingImage(unsigned index = 0) const { return get<Moving>("MovingImage", index); }
  unsigned GetNumberOfMovingImages() const { return count("MovingImage"); }

  void SetFixedMask(const FixedMaskType* mask) { set("FixedMask", mask); }
  void AddFixedMask(const FixedMaskType* mask) { add("FixedMask", mask); }
  const FixedMaskType* GetFixedMask(unsigned index = 0) const {
    return get<FixedMaskType>("FixedMask", index);
  }
  unsigned GetNumberOfFixedMasks() const { return count("FixedMask"); }
  void RemoveFixedMask() { SetFixedMask(nullptr); }

  void SetMovingMask(const MovingMaskType* mask) { set("MovingMask", mask); }
  void AddMovingMask(const MovingMaskType* mask) { add("MovingMask", mask); }
  const MovingMaskType* GetMovingMask(unsigned index = 0) const {
    return get<MovingMaskType>("MovingMask", index);
  }
  unsigned GetNumberOfMovingMasks() const { return count("MovingMask"); }
  void RemoveMovingMask() { SetMovingMask(nullptr); }

  /// Physical points, for the metric and the transform that take landmarks.
  void SetFixedPoints(const PointsOf<double>* points) { this->change(fixed_points_, points); }
  void SetFixedPoints(const PointsOf<float>* points) { this->change(fixed_points_, points); }
  void SetFixedPoints(std::nullptr_t) { this->change(fixed_points_, nullptr); }
  void SetMovingPoints(const PointsOf<double>* points) { this->change(moving_points_, points); }
  void SetMovingPoints(const PointsOf<float>* points) { this->change(moving_points_, points); }
  void SetMovingPoints(std::nullptr_t) { this->change(moving_points_, nullptr); }

  itk::ModifiedTimeType GetMTime() const override {
    return std::max({Filter<Fixed>::GetMTime(), fixed_points_ ? fixed_points_->GetMTime() : 0,
                     moving_points_ ? moving_points_->GetMTime() : 0});
  }

 protected:
  Registration() {
    this->SetPrimaryInputName("FixedImage");
    this->AddRequiredInputName("FixedImage");
    this->AddRequiredInputName("MovingImage", 1);
  }

  /// Whether the first output is made.
  virtual bool warps() const = 0;

  void GenerateOutputInformation() override {
    this->GetOutput()->CopyInformation(GetFixedImage());
    if (!warps()) this->leave_empty(*this->GetOutput());
  }
  void EnlargeOutputRequestedRegion(itk::DataObject* /*output*/) override {
    this->GetOutput()->SetRequestedRegionToLargestPossibleRegion();
  }
  void GenerateOutputRequestedRegion(itk::DataObject* /*output*/) override {}

  Geometry fixed_geometry() const { return geometry_of<FixedImageDimension>(*GetFixedImage()); }

  /// With the images, the masks, the initial transform and the landmarks that were set.
  Job job_of_inputs() {
    Job job;
    job.fixed = kept_views<Fixed>("FixedImage", kept_images_);
    job.fixed_masks = kept_views<FixedMaskType>("FixedMask", kept_masks_);
    job.moving = views<Moving>("MovingImage");
    job.moving_masks = views<MovingMaskType>("MovingMask");
    if (const std::optional<Transform> initial = this->transform_on(fixed_geometry())) job.initial = *initial;
    job.fixed_points = listed(fixed_points_);
    job.moving_points = listed(moving_points_);
    return job;
  }

  /// Registers, and fills the first output.
  Result align(const Job& job) {
    const double share = warps() ? 0.9 : 1;
    ProgressObserver observer(this->progress(0, share));
    Result result = this->context().run(job, &observer);
    this->add_to_summary(result.summary);
    if (warps()) warp_frames(result.transforms, job.moving.front().views.front(), this->progress(share, 1));
    return result;
  }

 private:
  /// One transform is that of a pair. Several are those of the planes of a 3D image that is a series.
  void warp_frames(const std::vector<Transform>& transforms, const ImageView& moving,
                   const ProgressCallback& callback) {
    if (transforms.front().dimension() == FixedImageDimension)
      return this->warp(transforms.front(), moving, {}, callback);
    target_in(*this->GetOutput());
    const Geometry from = *transforms.front().inverse().geometry(), onto = *transforms.front().geometry();
    for (std::size_t frame = 0; frame < transforms.size(); ++frame) {
      const ImageView plane(GetMovingImage()->GetBufferPointer() + frame * from.voxel_count(), from);
      const ImageTarget target(this->GetOutput()->GetBufferPointer() + frame * onto.voxel_count(), onto);
      this->add_to_summary(this->context().warp(transforms[frame], plane, target));
    }
  }

  static std::vector<Coordinates> listed(const itk::Object* points) {
    std::vector<Coordinates> list;
    const auto take = [&](const auto* typed) {
      for (itk::IdentifierType i = 0; typed && i < typed->Size(); ++i)
        std::copy_n(typed->ElementAt(i).data(), FixedImageDimension, list.emplace_back().begin());
    };
    take(dynamic_cast<const PointsOf<double>*>(points));
    take(dynamic_cast<const PointsOf<float>*>(points));
    return list;
  }

  static std::string input_name(const std::string& kind, unsigned index) {
    return index == 0 ? kind : kind + std::to_string(index);
  }
  unsigned count(const std::string& kind) const {
    unsigned number = 0;
    while (this->itk::ProcessObject::GetInput(input_name(kind, number))) ++number;
    return number;
  }
  void set(const std::string& kind, const itk::DataObject* image) {
    for (unsigned i = count(kind); i-- > 1;) this->RemoveInput(input_name(kind, i));
    this->put_input(kind, image);
  }
  void add(const std::string& kind, const itk::DataObject* image) {
    this->put_input(input_name(kind, count(kind)), image);
  }
  template <class Image>
  const Image* get(const std::string& kind, unsigned index) const {
    if (index > 0 && index >= count(kind))
      itkExceptionMacro(<< "there is no " << kind << " number " << index);
    return this->template input_as<Image>(input_name(kind, index));
  }

  template <class Image>
  std::vector<ImageInput> views(const std::string& kind) const {
    std::vector<ImageInput> list;
    for (unsigned i = 0; i < count(kind); ++i) list.emplace_back(view_of(*get<Image>(kind, i)));
    return list;
  }
  template <class Image>
  std::vector<ImageInput> kept_views(const std::string& kind, std::vector<KeptView>& kept) const {
    std::vector<ImageInput> list;
    kept.resize(count(kind));
    for (unsigned i = 0; i < kept.size(); ++i) list.emplace_back(kept[i].checked(*get<Image>(kind, i)));
    return list;
  }

  itk::Object::ConstPointer fixed_points_, moving_points_;  ///< Of doubles or of floats.
  std::vector<KeptView> kept_images_, kept_masks_;
};

}  // namespace voxwarp::detail
