// Finds the edge of a camera's or a scanner's field of view, which is not anatomy and must not be aligned.
#pragma once

#include <optional>

#include "level/image_statistics.h"

namespace voxwarp {

/// A convex region of the plane of an image's first two axes, which is the same in every slice.
class FieldOfView {
 public:
  /// There is one if the image is blank outside an outline that a circle and a few straight lines explain, as
  /// no anatomy's outline is, and has structure inside it.
  static std::optional<FieldOfView> of(const Image& image);

  /// Both keep a little inside the edge.
  std::shared_ptr<const Mask> mask() const;
  /// The image, with what lies outside replaced by the value at the edge, so that no blur shows an edge
  /// there.
  std::shared_ptr<const Image> continued(const Image& image) const;

  /// A circle or, with a radius of 0, the line of points whose product with `vector` is `offset`.
  struct Border {
    Eigen::Vector2d vector;  ///< The centre, or the outward normal.
    double radius = 0, offset = 0;

    double beyond(const Eigen::Vector2d& point) const {
      return radius > 0 ? (point - vector).norm() - radius : point.dot(vector) - offset;
    }
  };

 private:
  FieldOfView(Grid grid, std::vector<Border> borders)
      : grid_(std::move(grid)), borders_(std::move(borders)) {}

  /// The nearest pixel inside, or nothing for one that is.
  std::optional<std::int64_t> stand_in(std::int64_t x, std::int64_t y) const;

  Grid grid_;
  std::vector<Border> borders_;  ///< In physical units from the first pixel, along the image's axes.
};

}  // namespace voxwarp
