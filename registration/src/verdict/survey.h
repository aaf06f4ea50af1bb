// A few hundred points that stand for the object in the fixed image.
#pragma once

#include "level/image_statistics.h"
#include "registration/engine.h"

namespace voxwarp {

/// Tells which points lie on an image and in its mask.
class Coverage {
 public:
  Coverage(const Grid& grid, const Mask* mask);

  bool on_image(const Vec3& mm) const;
  bool in_mask(const Vec3& mm) const;
  bool operator()(const Vec3& mm) const { return on_image(mm) && in_mask(mm); }
  /// Of the image or of the mask, whichever is less. In 2D it is an area.
  double volume() const;

 private:
  const Grid& grid_;
  const Mask* mask_;
  Affine to_image_, to_mask_;
};

struct Survey {
  Survey(const ImagePair& images, const PointMapper& fixed_to_moving);

  /// Evenly spread over the part of the object that the transform sends onto the moving image, and so is any
  /// leading part of the list. The object is the fixed mask, or else all that differs from the background.
  std::vector<Point> points;
  std::vector<Point> mapped;  ///< Where each goes.
  float background = 0;       ///< The fixed image's usual value on its border.
  float contrast = -1;        ///< The object differs from the background by more than this.
  double covered_share = 0;   ///< Of the fixed image or mask.
};

}  // namespace voxwarp
