// One camera's images of one volume, from pose after pose, on whichever back end suits them.
#pragma once

#include "core/ray_caster.h"
#include "registration/engine.h"

namespace voxwarp {

class Projection {
 public:
  /// Throws InputError if the volume, the camera or the attenuation is unsuitable.
  static Operation outline(const Grid& volume, const RayCamera& camera, const Attenuation& attenuation,
                           int casts);

  /// The volume stays on the engine's device until the engine does something else.
  Projection(Engine& engine, std::shared_ptr<const Image> volume, RayCamera camera,
             const Attenuation& attenuation);
  Projection(const Projection&) = delete;
  ~Projection();

  /// The grid must be the same.
  void replace(std::shared_ptr<const Image> volume);

  // These throw InputError if the camera misses the volume.
  void forward(const Affine& pose, float* image);
  /// Returns the gradient by the pose. `by_voxel` may be null.
  Affine backward(const Affine& pose, const float* by_pixel, float* by_voxel);

 private:
  RayLayout layout_at(const Affine& pose) const;
  void run(bool pulls_pose, bool pulls_volume, const std::function<void(RayCaster&)>& work);

  RunContext& context_;
  std::shared_ptr<const Image> volume_;
  bool replaced_ = false;
  RayCamera camera_;
  Attenuation attenuation_;
  CasterShape shape_;  ///< It grows with what is asked for.
  bool reported_ = false;
  std::unique_ptr<RayCaster> on_cpu_;  ///< Once the work has gone there, it stays.
  bool off_device_ = false;
};

}  // namespace voxwarp
