#include "registration/projection.h"

#include "core/error.h"
#include "run/context.h"

namespace voxwarp {
namespace {

constexpr const char* kProjecting = "ray casting";

Footprint footprint_of(const CasterShape& shape, int group_size) {
  Footprint footprint;
  shape.add_to(footprint, group_size);
  return footprint;
}

}  // namespace

Operation Projection::outline(const Grid& volume, const RayCamera& camera, const Attenuation& attenuation,
                              int casts) {
  constexpr double kUploadedVoxel = 1e-9;
  camera.check();
  const CasterShape shape{volume, camera.pixels()};
  shape.check();
  if (!(attenuation.scale >= 1e-30 && attenuation.scale <= 1e30) ||
      !(std::abs(attenuation.threshold.value_or(0)) <= 1e30))
    throw InputError("an attenuation's scale is 1e-30 to 1e30, and its threshold is within 1e30 of 0");
  if (!(attenuation.opaque >= 0 && attenuation.opaque < 1))
    throw InputError("the transmission that counts as opaque is at least 0, and less than 1");
  return {kProjecting, [shape](int group_size) { return footprint_of(shape, group_size); },
          shape.host_bytes(), casts * shape.core_seconds(),
          static_cast<double>(volume.count()) * kUploadedVoxel};
}

Projection::Projection(Engine& engine, std::shared_ptr<const Image> volume, RayCamera camera,
                       const Attenuation& attenuation)
    : context_(engine.context()),
      volume_(std::move(volume)),
      camera_(std::move(camera)),
      attenuation_(attenuation),
      shape_{volume_->grid, camera_.pixels()} {}

Projection::~Projection() { context_.dispatcher.forget(this); }

void Projection::replace(std::shared_ptr<const Image> volume) {
  volume_ = std::move(volume);
  replaced_ = true;
}

RayLayout Projection::layout_at(const Affine& pose) const {
  RayLayout layout(shape_.volume, camera_, pose, attenuation_);
  layout.check("check the camera, the pose and the volume's origin");
  return layout;
}

void Projection::run(bool pulls_pose, bool pulls_volume, const std::function<void(RayCaster&)>& work) {
  const Timers::Scope timer(context_.log.timers(), kProjecting);
  if ((pulls_pose && !shape_.pulls_pose) || (pulls_volume && !shape_.pulls_volume)) {
    shape_.pulls_pose = true;
    shape_.pulls_volume = pulls_volume;
    context_.dispatcher.forget(this);
    on_cpu_.reset();
    reported_ = false;
  }
  const auto work_with = [&](auto& held, Backend& backend, const Plan& plan) {
    if (!held) held = backend.ray_caster(shape_, volume_, plan);
    auto& caster = dynamic_cast<RayCaster&>(*held);
    if (std::exchange(replaced_, false)) caster.replace(volume_);
    work(caster);
  };
  if (off_device_) return work_with(on_cpu_, context_.dispatcher.cpu(), {});
  const Placed placed = context_.dispatcher.run(
      kProjecting, [&](int group_size) { return footprint_of(shape_, group_size); },
      [&](const Executor& executor) {
        off_device_ = &executor.backend == &context_.dispatcher.cpu();
        off_device_ ? work_with(on_cpu_, executor.backend, executor.plan)
                    : work_with(executor.cache[{this, 0}], executor.backend, executor.plan);
      });
  if (!std::exchange(reported_, true) || off_device_) context_.log.add_output(placed);
}

void Projection::forward(const Affine& pose, float* image) {
  const RayLayout layout = layout_at(pose);
  run(false, false, [&](RayCaster& caster) { caster.cast(layout.rays(), false, image); });
}

Affine Projection::backward(const Affine& pose, const float* by_pixel, float* by_voxel) {
  const RayLayout layout = layout_at(pose);
  PoseSums sums;
  run(true, by_voxel != nullptr, [&](RayCaster& caster) {
    caster.cast(layout.rays(), true, nullptr);
    sums = caster.pull_pose(by_pixel);
    if (by_voxel != nullptr) caster.pull_volume(by_pixel, by_voxel);
  });
  return layout.pose_gradient(sums);
}

}  // namespace voxwarp
