// A part of an image at a low resolution, made without reading every row.
#pragma once

#include <memory>

#include "core/image.h"

namespace voxwarp {

class Thumbnail {
 public:
  /// Covers `voxels` of the image, as far as they exist, with block means about `step_mm` apart.
  Thumbnail(std::shared_ptr<const Image> image, const Bounds& voxels, double step_mm);

  const Image& image() const { return *image_; }
  /// The same part, at a longer step.
  Thumbnail coarser(double step_mm) const;

  /// Reads `side` x `side` points, row by row, from a corner along two physical steps. Interpolation is
  /// linear, and the edge is held.
  void read_square(const Vec3& corner, const Vec3& along, const Vec3& down, int side, float* values) const;

 private:
  std::shared_ptr<const Image> image_;
  Affine to_index_;
};

}  // namespace voxwarp
