// The pictures of a report.
#pragma once

#include <string>

#include "contents.h"

namespace voxwarp::library {

/// A plane of the fixed image. Pictures are `data:` addresses of PNG files, all of one size.
struct PlanePictures {
  std::string name;
  std::int64_t width = 0, height = 0;
  std::string fixed, before;
  // These are empty without a transform.
  std::string after, jacobian;
  std::string grid;  ///< An SVG path, in pixels.
};

struct SeriesPictures {
  std::size_t frame = 0, neighbour = 0;  ///< The planes show the first as moving, and the second as fixed.
  std::vector<MotionRow> motion;
  std::vector<PlanePictures> cuts;  ///< Through all frames. They have only `before` and `after`.
};

struct Pictures {
  std::vector<PlanePictures> planes;
  /// White stands for this determinant, and the full colours for it divided and multiplied by the span.
  double jacobian_centre = 1, jacobian_span = 1;
  std::optional<SeriesPictures> series;
};

/// Draws the fixed image's plane in 2D, and in 3D three through the middle of the object. An X-ray image is
/// drawn beside its simulations. `found` is null if the registration failed.
Pictures draw_pictures(const std::shared_ptr<const Image>& fixed, const std::shared_ptr<const Image>& moving,
                       const TransformData* found);

/// The same planes, small and side by side.
Preview draw_preview(const std::shared_ptr<const Image>& fixed, const std::shared_ptr<const Image>& moving,
                     const TransformData& found);

}  // namespace voxwarp::library
