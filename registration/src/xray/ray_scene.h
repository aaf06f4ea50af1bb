// Where elastix's ray casters take the camera and the volume to be.
#pragma once

#include "core/ray_caster.h"
#include "run/context.h"

namespace voxwarp {

class RayScene {
 public:
  /// `volume` is `original`, or a level of its pyramid. Throws InputError if the camera is unsound.
  RayScene(const RayOptions& options, const Grid& detector, std::int64_t plane, const Grid& volume,
           const Grid& original);

  const RayCamera& camera() const { return camera_; }
  /// What the transform is given of a point of the camera.
  const Affine& view() const { return view_; }
  RayLayout at(const Affine& transform) const { return {volume_, camera_, transform * view_, attenuation_}; }
  /// Throws InputError if the camera misses the volume.
  void check(const Affine& transform) const;
  /// Says so, if the volume's own origin or direction would put it elsewhere.
  void warn_if_moved(RunContext& context) const;

 private:
  RayCamera camera_;
  Affine view_;
  Attenuation attenuation_;
  Grid volume_;
  bool moved_ = false;
};

/// For FinalRayCastInterpolator: each plane of the job's grid is a detector.
std::unique_ptr<Resampler> ray_resampler(const WarpJob& job, const std::shared_ptr<const Image>& volume,
                                         const Executor& executor, RunContext& context);

/// The X-ray image and its simulation under `chain`, as a 2D pair that the identity should align.
ImagePair simulated_pair(const ImagePair& images, const RayOptions& rays, const Chain& chain,
                         RunContext& context);

}  // namespace voxwarp
