// ITK's images as voxwarp's views and targets, and the reverse for geometries.
#pragma once

#include <itkImage.h>

#include <optional>
#include <string_view>
#include <tuple>
#include <utility>

#include "voxwarp/errors.h"
#include "voxwarp/image.h"

namespace voxwarp::detail {

template <unsigned D>
Coordinates coordinates_of(const itk::Point<double, D>& point) {
  Coordinates coordinates{};
  for (unsigned axis = 0; axis < D; ++axis) coordinates[axis] = point[axis];
  return coordinates;
}

/// A Geometry counts from zero, so its origin is the position of the region's first voxel.
template <unsigned D>
Geometry geometry_of(const itk::ImageBase<D>& image, const itk::ImageRegion<D>& region) {
  static_assert(D == 2 || D == 3, "voxwarp takes 2D and 3D images");
  Geometry geometry;
  geometry.dimension = D;
  for (unsigned row = 0; row < D; ++row) {
    geometry.size[row] = static_cast<std::int64_t>(region.GetSize(row));
    geometry.spacing[row] = image.GetSpacing()[row];
    geometry.origin[row] = image.GetOrigin()[row];
    for (unsigned axis = 0; axis < D; ++axis) {
      geometry.direction[row][axis] = image.GetDirection()(row, axis);
      geometry.origin[row] += geometry.direction[row][axis] * image.GetSpacing()[axis] *
                              static_cast<double>(region.GetIndex(axis));
    }
  }
  return geometry;
}

template <unsigned D>
Geometry geometry_of(const itk::ImageBase<D>& image) {
  return geometry_of(image, image.GetLargestPossibleRegion());
}

/// `index` may lie between voxels, or outside.
inline Coordinates point_at(const Geometry& geometry, const Coordinates& index) {
  Coordinates point = geometry.origin;
  for (int row = 0; row < geometry.dimension; ++row) {
    for (int axis = 0; axis < geometry.dimension; ++axis)
      point[row] += geometry.direction[row][axis] * geometry.spacing[axis] * index[axis];
  }
  return point;
}

/// Gives the geometry's first voxel the index `start`.
template <unsigned D>
void set_geometry(itk::ImageBase<D>& image, const Geometry& geometry, const itk::Index<D>& start = {}) {
  Coordinates back{};
  for (unsigned axis = 0; axis < D; ++axis) back[axis] = -static_cast<double>(start[axis]);
  itk::Size<D> size;
  typename itk::ImageBase<D>::DirectionType direction;
  for (unsigned row = 0; row < D; ++row) {
    size[row] = static_cast<itk::SizeValueType>(geometry.size[row]);
    for (unsigned axis = 0; axis < D; ++axis) direction(row, axis) = geometry.direction[row][axis];
  }
  image.SetSpacing(geometry.spacing.data());
  image.SetDirection(direction);
  image.SetOrigin(point_at(geometry, back).data());
  image.SetLargestPossibleRegion({start, size});
}

template <class Pixel, unsigned D>
auto channels_of(const itk::Image<Pixel, D>& image) {
  if constexpr (std::is_arithmetic_v<Pixel>) {
    return std::pair(image.GetBufferPointer(), 1);
  } else {  // A vector or a matrix, which is an array of its components.
    using Component = typename Pixel::ValueType;
    constexpr int kChannels = sizeof(Pixel) / sizeof(Component);
    return std::pair(reinterpret_cast<const Component*>(image.GetBufferPointer()), kChannels);
  }
}

/// Of the buffered region, where it lies.
template <class Pixel, unsigned D>
ImageView view_of(const itk::Image<Pixel, D>& image) {
  const auto channels = channels_of(image);
  if (channels.first == nullptr || image.GetBufferedRegion().GetNumberOfPixels() == 0)
    throw InputError("an image has no pixels; allocate it, or connect it to a source");
  return {channels.first, geometry_of(image, image.GetBufferedRegion()), channels.second};
}

/// Allocates the requested region, and makes it the target.
template <class Pixel, unsigned D>
ImageTarget target_in(itk::Image<Pixel, D>& image) {
  static_assert(!std::is_same_v<Pixel, bool>, "a result cannot be bool; use unsigned char");
  const itk::ImageRegion<D> piece = image.GetRequestedRegion(), whole = image.GetLargestPossibleRegion();
  image.SetBufferedRegion(piece);
  image.Allocate();
  const auto* pixels = channels_of(image).first;
  ImageTarget target(const_cast<std::decay_t<decltype(*pixels)>*>(pixels), geometry_of(image));
  if (piece == whole) return target;
  Region& region = target.region.emplace();
  for (unsigned axis = 0; axis < D; ++axis) {
    region.start[axis] = piece.GetIndex(axis) - whole.GetIndex(axis);
    region.size[axis] = static_cast<std::int64_t>(piece.GetSize(axis));
  }
  return target;
}

/// One view for as long as an image stays the same, so that a Context can keep what it made from it.
class KeptView {
 public:
  /// Trusts the image's modification time.
  template <class Pixel, unsigned D>
  const ImageView& of(const itk::Image<Pixel, D>& image) {
    const Stamp stamp{image.GetBufferPointer(), image.GetMTime(), image.GetPixelContainer()->GetMTime()};
    if (!view_ || stamp != stamp_) view_ = view_of(image);
    stamp_ = stamp;
    return *view_;
  }

  /// Also notices pixels that were written without a call to Modified(), at the cost of reading them all.
  template <class Pixel, unsigned D>
  const ImageView& checked(const itk::Image<Pixel, D>& image) {
    const std::size_t digest =
        std::hash<std::string_view>()({reinterpret_cast<const char*>(image.GetBufferPointer()),
                                       image.GetPixelContainer()->Size() * sizeof(Pixel)});
    if (digest != digest_) forget();
    digest_ = digest;
    return of(image);
  }

  void forget() { view_.reset(); }

 private:
  using Stamp = std::tuple<const void*, itk::ModifiedTimeType, itk::ModifiedTimeType>;
  std::optional<ImageView> view_;
  Stamp stamp_;
  std::size_t digest_ = 0;
};

}  // namespace voxwarp::detail
