// Labels that steer a preset, as a few images that can be subtracted.
//
// One image for each label would take memory and time without bound. Instead each label gets a code of at
// most four bits, chosen so that labels which lie close together differ in it, as the countries of a map
// differ in colour. Each bit is an image of zeros and ones, and every border shows in at least one of them.
#pragma once

#include "preset/route.h"
#include "warp/rasters.h"

namespace voxwarp::preset {

class GuideLabels {
 public:
  static constexpr int kMostBits = 4;

  /// The labels are numbered as in Guidance.
  GuideLabels(const ImagePtr& fixed, const ImagePtr& moving, RunContext& context);

  int bits() const { return static_cast<int>(sides_[0].small.size()); }
  /// One bit at the labels' own resolution. It is made anew on each call.
  ImagePtr bit_image(int bit, bool of_moving) const;
  /// The same of both sides, with some tens of voxels across the labels.
  ImagePair small_pair(int bit) const;
  Landmarks centroids() const { return {sides_[0].centroids, sides_[1].centroids}; }
  /// The corners of a box around the fixed or the moving labels.
  std::vector<Point> corners(bool of_moving) const;
  /// Of the places that are labelled in either image, the share whose labels differ.
  double mismatch(const Route& route) const;

  void exchange() { std::swap(sides_[0], sides_[1]); }

 private:
  struct Side {
    ImagePtr numbers;
    Box box;
    std::vector<Point> centroids;  ///< From label 1 on.
    std::vector<ImagePtr> small;
    std::shared_ptr<const Mask> surroundings;
  };

  std::array<Side, 2> sides_;
  std::vector<std::uint8_t> codes_;
};

}  // namespace voxwarp::preset
