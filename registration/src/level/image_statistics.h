// What is learnt of an image before levels and scales are chosen for it.
#pragma once

#include <optional>

#include "core/mask.h"
#include "registration/background.h"

namespace voxwarp {

struct ImageStatistics {
  /// From a sample of the voxels in the mask.
  ImageStatistics(const Image& image, const Mask* mask);

  float low = 0, high = 0;  ///< The intensities, without outliers. They differ unless the image is constant.
  float background = 0;     ///< The usual value at the faces of the image.
  bool has_outliers = false;
  Box object;    ///< Around what stands out from the background.
  Point centre;  ///< Of that.
};

std::shared_ptr<const Image> clamped(const Image& image, float low, float high);
/// The image itself, unless it has outliers. Those are brought near the range of the rest.
std::shared_ptr<const Image> clipped_to_range(const std::shared_ptr<const Image>& image,
                                              const ImageStatistics& statistics);

/// Whether an axis is too short for anything to be seen along it.
inline bool is_thin(const Grid& grid, int axis) { return grid.size[axis] <= 4; }

/// The geometric mean of `sides` over the axes of `grid` that are not thin.
double typical(const Vec3& sides, const Grid& grid);
inline double extent_of(const Box& box, const Grid& grid) {
  return typical(to_vector(box.size).cwiseProduct(grid.spacing), grid);
}
int thick_axes(const Grid& grid);
/// The geometric mean of how a matrix scales lengths.
inline double mean_scale(const Mat3& matrix, int dimension) {
  return std::pow(std::abs(determinant(matrix)), 1.0 / dimension);
}

struct CoarseViews;

/// One side of a pair, with its statistics.
struct PreparedImage {
  std::shared_ptr<const Image> image;
  std::shared_ptr<const Mask> mask;
  ImageStatistics statistics;
  std::shared_ptr<CoarseViews> coarse_views;  ///< Only after coarsened(), of dense/images.h.

  double extent() const { return extent_of(statistics.object, image->grid); }
};

/// The box, grown on each side by a share of its extent, as far as the grid reaches.
Box with_margin(const Box& box, const Grid& grid, double share);

/// The centres of its corner voxels.
std::vector<Point> corners_of(const Box& box, const Grid& grid);
std::shared_ptr<const Mask> mask_of_box(const Box& box, const Grid& grid);

/// The value that has `share` of the others below it.
float quantile(std::vector<float> values, double share);

/// 1 inside the mask, and 0 outside.
Image image_of(const Mask& mask);

}  // namespace voxwarp
