// A pair of images whose true transform is known.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/image.h"

namespace voxwarp::testdata {

enum class Motion { none, shift, rigid, affine };

struct PhantomOptions {
  Index3 size{128, 128,
              128};  ///< A third entry of 1 makes it 2D. The field of view is 200 mm whatever the size.
  Motion motion = Motion::affine;
  double bend_mm = 2;          ///< The amplitude of each of two smooth waves on top of that motion.
  bool other_contrast = true;  ///< The fixed image ranks the tissues differently, as another modality would.
  std::uint32_t seed = 1;
};

/// Something like a head: a shell around folded tissue. Intensities are whole numbers that fit 16 bits.
struct Phantom {
  std::shared_ptr<Image> fixed;  ///< With noise.
  std::shared_ptr<Image> moving;
  std::vector<Point> fixed_points;   ///< Spread over the tissue,
  std::vector<Point> moving_points;  ///< and where the true transform sends them.
};

/// The grid of a phantom.
Grid centred_grid(const Index3& size);

Phantom make_phantom(const PhantomOptions& options);

/// The head of a phantom, with noise, moved and bent differently in each frame.
struct PhantomSeries {
  Grid frame;
  std::shared_ptr<Image> stacked;  ///< The frames, one after the other along z.
  std::vector<Point> points;       ///< Spread over the tissue.
  /// The point of the head that a frame shows at a point of its own.
  std::function<Point(std::int64_t frame, const Point&)> anatomy_at;

  /// The mean distance of the anatomy that the frames show at a point, once `map(frame, points)` has moved
  /// it, from the mean of those. It is 0 if they are aligned.
  double spread(const std::function<std::vector<Point>(std::int64_t, const std::vector<Point>&)>& map) const;
};

/// With `other_contrast`, the inner tissue brightens from frame to frame, as if it took up a contrast agent.
PhantomSeries make_series(const PhantomOptions& options, std::int64_t frames);

double mean_distance(const std::vector<Point>& a, const std::vector<Point>& b);

}  // namespace voxwarp::testdata
