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
  using PointContainerType =
      itk::VectorContainer<itk::IdentifierType, itk::Point<double, FixedImageDimension>>;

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
  void SetFixedPoints(const PointContainerType* points) { this->change(fixed_points_, points); }
  void SetMovingPoints(const PointContainerType* points) { this->change(moving_points_, points); }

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

  /// With the initial transform and the landmarks that were set.
  AlignSettings align_settings() const {
    const auto listed = [](const PointContainerType* points) {
      std::vector<Coordinates> list;
      for (itk::IdentifierType i = 0; points && i < points->Size(); ++i)
        list.push_back(coordinates_of(points->ElementAt(i)));
      return list;
    };
    AlignSettings settings;
    settings.initial = this->transform_on(fixed_geometry());
    settings.fixed_points = listed(fixed_points_);
    settings.moving_points = listed(moving_points_);
    return settings;
  }

  /// Registers, and fills the first output.
  Transform align(const std::vector<Stage>& stages, AlignSettings settings) {
    const auto fixed = kept_views<Fixed>("FixedImage", kept_images_);
    const auto fixed_masks = kept_views<FixedMaskType>("FixedMask", kept_masks_);
    const auto moving = views<Moving>("MovingImage"), moving_masks = views<MovingMaskType>("MovingMask");
    const auto pair = [&](std::size_t i) {
      const auto pick = [i](const std::vector<ImageView>& list) {
        return list.empty() ? std::optional<ImageView>() : list[i < list.size() ? i : 0];
      };
      return Pair{*pick(fixed), *pick(moving), pick(fixed_masks), pick(moving_masks)};
    };
    const std::size_t pairs =
        std::max({fixed.size(), moving.size(), fixed_masks.size(), moving_masks.size()});
    for (std::size_t i = 1; i < pairs; ++i) settings.more_pairs.push_back(pair(i));

    const double share = warps() ? 0.9 : 1;
    settings.progress = this->progress(0, share);
    const Alignment alignment = this->context().align(pair(0), stages, settings);
    this->add_to_summary(alignment.summary);
    if (warps()) this->warp(alignment.transform, moving.front(), {}, this->progress(share, 1));
    return alignment.transform;
  }

 private:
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
  std::vector<ImageView> views(const std::string& kind) const {
    std::vector<ImageView> list;
    for (unsigned i = 0; i < count(kind); ++i) list.push_back(view_of(*get<Image>(kind, i)));
    return list;
  }
  template <class Image>
  std::vector<ImageView> kept_views(const std::string& kind, std::vector<KeptView>& kept) const {
    std::vector<ImageView> list;
    kept.resize(count(kind));
    for (unsigned i = 0; i < kept.size(); ++i) list.push_back(kept[i].checked(*get<Image>(kind, i)));
    return list;
  }

  typename PointContainerType::ConstPointer fixed_points_, moving_points_;
  std::vector<KeptView> kept_images_, kept_masks_;
};

}  // namespace voxwarp::detail
