// Simulated X-ray images: the camera, the form in which kernels get it, and a back end's part.
#pragma once

#include "core/backend.h"
#include "core/portable/ray.h"

namespace voxwarp {

constexpr std::int64_t kMaxDetectorPixels = std::int64_t{1} << 28;
/// Offsets within a slab are 32-bit counts of bytes, and a slab has two planes or more.
constexpr std::int64_t kMaxSlabVoxels = std::int64_t{1} << 30;

/// Rays start at the source, and pass through first_pixel + x x_step + y y_step.
struct RayCamera {
  Point source, first_pixel;
  Vec3 x_step, y_step;
  std::int64_t width = 1, height = 1;

  static RayCamera facing(const Point& source, const Grid& detector, std::int64_t plane = 0);
  std::int64_t pixels() const { return width * height; }
  /// Throws InputError unless it has a ray for each pixel, and no more than the limit.
  void check() const;
};

/// What a ray makes of the voxels that it meets.
struct Attenuation {
  /// For a unit of length it is scale max(0, value - threshold), or without a threshold scale value.
  std::optional<double> threshold;
  double scale = 1;
  bool transmits = false;  ///< A pixel is exp(-integral). The threshold is then 0 by default.
  double opaque = 0;       ///< A transmission below this counts as 0.
};

/// The sums of portable::RayPull over an image.
struct PoseSums {
  void add(const portable::RayPull& pull) {
    for (int row = 0; row < 3; ++row) {
      for (int column = 0; column < 4; ++column) of[row][column] += pull.row[row][column];
    }
  }

  double of[3][4] = {};
};

/// A camera at a pose, which takes its points to the volume's.
class RayLayout {
 public:
  RayLayout(const Grid& volume, const RayCamera& camera, const Affine& pose, const Attenuation& attenuation);

  const portable::Rays& rays() const { return rays_; }
  /// Whether the pose is finite and invertible. If not, there are no rays.
  bool is_sound() const { return sound_; }
  bool meets_volume() const;
  /// Throws InputError unless both hold. `advice` says what to compare.
  void check(const std::string& advice) const;
  /// The gradient by each entry of the pose.
  Affine pose_gradient(const PoseSums& sums) const;

 private:
  Grid volume_;
  Vec3 source_, aim_;  ///< For messages: in the volume's space.
  Affine to_middle_, posed_;
  bool sound_;
  portable::Rays rays_{};
};

/// Cuts `whole`, of a volume with `planes` planes, into slabs that hold at most `held`, which is 2 or more.
std::vector<portable::Slab> cut_slab(portable::Slab whole, std::int64_t planes, std::int64_t held);
inline portable::Slab whole_slab(const Grid& volume) { return {-1, static_cast<int>(volume.size[2])}; }
/// From the source's side on, so that rays which become opaque are spared the rest.
std::vector<std::size_t> front_to_back(const portable::Rays& rays, std::size_t slabs);

/// Ray casting, as far as its cost goes.
struct CasterShape {
  Grid volume;
  std::int64_t pixels = 1;  ///< Of the largest image.
  bool pulls_pose = false;
  bool pulls_volume = false;

  /// Throws InputError if the volume is not one that rays can be cast through.
  void check() const;
  /// Adds itself to the operation's other needs. Casters that live together share each tile equally.
  void add_to(Footprint& footprint, int group_size, int casters = 1) const;
  std::int64_t host_bytes() const;
  /// A rough guess at one cast on one core.
  double core_seconds() const;

  std::int64_t plane_voxels() const { return volume.size[0] * volume.size[1]; }
  /// On a device, rays are numbered by squares of 8 x 8, and this many work-groups are read at once.
  static constexpr std::int64_t kPullGroups = 4096;
  /// A device adds up the volume's gradient in 64-bit integers, and turns them into floats beside them.
  static constexpr std::int64_t kGradientBytesPerVoxel = 12;
  /// The planes of the gradient that it has at a time, if a plan is whole.
  std::int64_t gradient_planes() const;
};

/// A volume that is ready for rays, with all the buffers that they need. Images are row by row.
class RayCaster : public Volume {
 public:
  /// Takes other voxels on the same grid.
  virtual void replace(std::shared_ptr<const Image> volume) = 0;
  /// `image` may be null. With `for_pose`, each ray also keeps the four sums that pull_pose needs.
  virtual void cast(const portable::Rays& rays, bool for_pose, float* image) = 0;

  // These take a cost's gradient by the last cast's image.
  virtual PoseSums pull_pose(const float* by_pixel) = 0;
  virtual void pull_volume(const float* by_pixel, float* by_voxel) = 0;
};

}  // namespace voxwarp
